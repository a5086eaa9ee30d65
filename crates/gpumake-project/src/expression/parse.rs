//! Builds an expression's tree from its tokens.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::token::{Kind, Token};
use super::{Error, Name, Value};

/// The most levels of parentheses, calls and prefix operators in one expression.
const NESTING_LIMIT: usize = 32;

/// The most operators and operands in one expression.
const LENGTH_LIMIT: usize = 512;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Node {
    /// Where the literal, name or operator is written.
    pub(super) offset: usize,
    pub(super) kind: NodeKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum NodeKind {
    Literal(Value),
    Name(String),
    Not(Box<Node>),
    Negate(Box<Node>),
    Binary(Operator, Box<[Node; 2]>),
    /// A condition, and the values if it holds and if not.
    Conditional(Box<[Node; 3]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Or,
    And,
    /// A comparison, as the orderings of its operands for which it holds.
    Compare(&'static [Ordering]),
    Calculate(Arithmetic),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Minimum,
    Maximum,
    DivideUp,
    RoundUp,
}

/// Each infix operator, with its precedence.
pub(super) const INFIX: [(&str, u8, Operator); 13] = [
    ("||", 1, Operator::Or),
    ("&&", 2, Operator::And),
    ("==", 3, Operator::Compare(&[Equal])),
    ("!=", 3, Operator::Compare(&[Less, Greater])),
    ("<", 3, Operator::Compare(&[Less])),
    ("<=", 3, Operator::Compare(&[Less, Equal])),
    (">", 3, Operator::Compare(&[Greater])),
    (">=", 3, Operator::Compare(&[Greater, Equal])),
    ("+", 4, Operator::Calculate(Arithmetic::Add)),
    ("-", 4, Operator::Calculate(Arithmetic::Subtract)),
    ("*", 5, Operator::Calculate(Arithmetic::Multiply)),
    ("/", 5, Operator::Calculate(Arithmetic::Divide)),
    ("%", 5, Operator::Calculate(Arithmetic::Remainder)),
];

pub(super) const FUNCTIONS: [(&str, Arithmetic); 4] = [
    ("min", Arithmetic::Minimum),
    ("max", Arithmetic::Maximum),
    ("ceil_div", Arithmetic::DivideUp),
    ("round_up", Arithmetic::RoundUp),
];

/// The tree of `tokens`, and the names in it.
pub(super) fn parse(tokens: Vec<Token<'_>>) -> Result<(Node, Vec<Name>), Error> {
    let mut parser = Parser {
        tokens,
        position: 0,
        depth: 0,
        names: Vec::new(),
    };
    let root = parser.conditional()?;
    match parser.peek().kind {
        Kind::End => Ok((root, parser.names)),
        _ => Err(parser.expected("an operator")),
    }
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    position: usize,
    depth: usize,
    names: Vec<Name>,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &Token<'a> {
        &self.tokens[self.position]
    }

    fn take(&mut self, symbol: &str) -> bool {
        let found = self.peek().text == symbol;
        self.position += usize::from(found);
        found
    }

    fn require(&mut self, symbol: &str) -> Result<(), Error> {
        if self.take(symbol) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{symbol}`")))
        }
    }

    fn expected(&self, wanted: &str) -> Error {
        let Token { text, offset, .. } = *self.peek();
        let error = |found: &str| Error::new(offset, format!("expected {wanted}, found {found}"));
        match text {
            "" => error("the end of the expression"),
            "and" => error("`and`").with_hint("write `&&`"),
            "or" => error("`or`").with_hint("write `||`"),
            _ => error(&format!("`{text}`")),
        }
    }

    fn nested(&mut self, rule: fn(&mut Self) -> Result<Node, Error>) -> Result<Node, Error> {
        if self.depth == NESTING_LIMIT {
            let message = format!("the expression is nested more than {NESTING_LIMIT} levels deep");
            return Err(Error::new(self.peek().offset, message));
        }
        self.depth += 1;
        let node = rule(self);
        self.depth -= 1;
        node
    }

    fn conditional(&mut self) -> Result<Node, Error> {
        let condition = self.binary(0)?;
        let offset = self.peek().offset;
        if !self.take("?") {
            return Ok(condition);
        }
        let chosen = self.nested(Self::conditional)?;
        self.require(":")?;
        let kind = NodeKind::Conditional(Box::new([
            condition,
            chosen,
            self.nested(Self::conditional)?,
        ]));
        Ok(Node { offset, kind })
    }

    /// Operands joined by operators that bind more tightly than `min_precedence`.
    fn binary(&mut self, min_precedence: u8) -> Result<Node, Error> {
        let mut left = self.operand()?;
        let mut compared = false;
        loop {
            let Token { text, offset, .. } = *self.peek();
            let found = INFIX
                .iter()
                .find(|row| row.0 == text && row.1 > min_precedence);
            let Some(&(_, precedence, operator)) = found else {
                return Ok(left);
            };
            let compares = matches!(operator, Operator::Compare(_));
            if compares && compared {
                let error = Error::new(offset, "comparisons do not chain");
                return Err(error.with_hint("write `a < b && b < c`"));
            }
            compared = compares;
            self.position += 1;
            let kind = NodeKind::Binary(operator, Box::new([left, self.binary(precedence)?]));
            left = Node { offset, kind };
        }
    }

    fn operand(&mut self) -> Result<Node, Error> {
        let Token { kind, text, offset } = self.peek().clone();
        if self.position >= LENGTH_LIMIT {
            let message = format!("the expression has more than {LENGTH_LIMIT} terms");
            return Err(Error::new(offset, message));
        }
        if matches!(kind, Kind::Symbol | Kind::End) && !["!", "-", "("].contains(&text) {
            return Err(self.expected("a value"));
        }
        self.position += 1;
        let kind = match (kind, text) {
            (Kind::Literal(value), _) => NodeKind::Literal(value),
            (Kind::Name, _) => self.name_or_call(text, offset)?,
            (_, "!") => NodeKind::Not(Box::new(self.nested(Self::operand)?)),
            (_, "-") => NodeKind::Negate(Box::new(self.nested(Self::operand)?)),
            _ => {
                let inner = self.nested(Self::conditional)?;
                self.require(")")?;
                return Ok(inner);
            }
        };
        Ok(Node { offset, kind })
    }

    fn name_or_call(&mut self, name: &str, offset: usize) -> Result<NodeKind, Error> {
        if name == "not" && self.peek().kind == Kind::Name {
            return Err(Error::new(offset, "`not` is not an operator").with_hint("write `!`"));
        }
        if !self.take("(") {
            let text = name.to_owned();
            self.names.push(Name { text, offset });
            return Ok(NodeKind::Name(name.to_owned()));
        }
        let Some(&(_, function)) = FUNCTIONS.iter().find(|(known, _)| *known == name) else {
            let known = FUNCTIONS.map(|(name, _)| name).join(", ");
            let error = Error::new(offset, format!("unknown function `{name}`"));
            return Err(error.with_hint(format!("the functions are {known}")));
        };
        let first = self.nested(Self::conditional)?;
        self.require(",")?;
        let arguments = Box::new([first, self.nested(Self::conditional)?]);
        self.require(")")?;
        Ok(NodeKind::Binary(Operator::Calculate(function), arguments))
    }
}
