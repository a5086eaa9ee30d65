//! Ties each `uses` to a target, puts the targets in order, and leaves out those that lack
//! something.

use std::collections::{HashMap, HashSet};

use super::dependencies::built_in_names;
use super::settings::Wish;
use super::{Declarations, Declared, DeclaredRun};
use crate::manifest::{Mistake, Text};
use crate::target::{Absence, Kind, LeftOut, Role, Run, Target, TargetId, Targets, Use};

/// The most targets in a chain where each uses the next.
const DEPTH_LIMIT: usize = 256;

enum Node {
    Waiting(Box<Declared>),
    Visiting,
    Present(TargetId),
    /// Not in this build; the text is what its users report.
    Absent(String),
}

struct Connector {
    nodes: HashMap<String, Node>,
    /// The targets being visited, each used by the one before.
    path: Vec<String>,
    /// For each target placed, the length of the longest chain that starts at it.
    depths: Vec<usize>,
    targets: Targets,
}

pub(super) fn connect(declarations: Declarations<'_>) -> Result<Targets, Mistake> {
    let Declarations {
        targets,
        runs,
        left_out,
        missing,
        ..
    } = declarations;
    refuse_duplicates(targets.iter().map(|target| (None, &target.name)))?;
    refuse_duplicates(runs.iter().map(|run| (Some(run.role), &run.name)))?;

    let order: Vec<Text> = targets.iter().map(|target| target.name.clone()).collect();
    let absent = left_out
        .iter()
        .filter(|absent| absent.role != Some(Role::Task))
        .map(|absent| {
            let reason = match &absent.absence {
                Absence::Lacking(reason) => reason.clone(),
                Absence::Unwanted(reason) => format!("`{}` is left out, as {reason}", absent.name),
            };
            (absent.name.clone(), reason)
        });
    let absent = absent
        .chain(missing)
        .map(|(name, reason)| (name, Node::Absent(reason)));
    let waiting = targets
        .into_iter()
        .map(|target| (target.name.value.clone(), Node::Waiting(Box::new(target))));
    let mut connector = Connector {
        nodes: absent.chain(waiting).collect(),
        path: Vec::new(),
        depths: Vec::new(),
        targets: Targets {
            left_out,
            ..Targets::default()
        },
    };
    for name in &order {
        // A target that turns out absent has been noted as left out.
        let _ = connector.visit(name)?;
    }
    runs.into_iter()
        .try_for_each(|run| connector.add_run(run))?;
    Ok(connector.targets)
}

fn refuse_duplicates<'a>(
    names: impl Iterator<Item = (Option<Role>, &'a Text)>,
) -> Result<(), Mistake> {
    let mut seen: HashSet<(Option<Role>, &Text)> = HashSet::new();
    for (role, name) in names {
        if let Some((_, first)) = seen.replace((role, name)) {
            let hint = if first.offset == name.offset {
                "put each variable of `for-each` into the name, and each member into its list once"
            } else {
                "libraries, programs, embeds, generated files and dependencies share their names"
            };
            let message = format!("the name `{name}` is used twice");
            return Err(Mistake::new(first.offset.max(name.offset), message).hint(hint));
        }
    }
    Ok(())
}

impl Connector {
    /// Places the target that `name` refers to. The inner error says why it is absent.
    fn visit(&mut self, name: &Text) -> Result<Result<TargetId, String>, Mistake> {
        let Some(node) = self.nodes.get_mut(name.as_str()) else {
            return Err(self.unknown(name));
        };
        let outcome = match std::mem::replace(node, Node::Visiting) {
            Node::Visiting => return Err(self.cycle(name)),
            Node::Waiting(declared) => self.add_target(*declared)?,
            Node::Present(id) => Ok(id),
            Node::Absent(reason) => Err(reason),
        };
        let node = outcome.clone().map_or_else(Node::Absent, Node::Present);
        self.nodes.insert(name.value.clone(), node);
        Ok(outcome)
    }

    fn add_target(&mut self, declared: Declared) -> Result<Result<TargetId, String>, Mistake> {
        let Declared {
            name,
            kind,
            settings,
            wishes,
            installed,
        } = declared;
        check_depth(self.path.len(), &name)?;
        self.path.push(name.value.clone());
        let (mut uses, mut lack) = (Vec::new(), None);
        for wish in &wishes {
            match self.grant(wish, &kind)? {
                Ok(target) => uses.push(Use {
                    target,
                    public: wish.public,
                }),
                Err(reason) if wish.needed => lack = lack.or(Some(reason)),
                Err(_) => {}
            }
        }
        self.path.pop();
        if let Some(reason) = lack {
            self.leave_out(name, None, &reason);
            return Ok(Err(reason));
        }
        let depth = uses
            .iter()
            .map(|used| self.depths[used.target.0] + 1)
            .max()
            .unwrap_or(0);
        check_depth(depth, &name)?;
        self.depths.push(depth);
        self.targets.all.push(Target {
            name,
            kind,
            settings,
            uses,
            installed,
        });
        Ok(Ok(TargetId(self.targets.all.len() - 1)))
    }

    /// The first target of a wish that is there, or why none is.
    fn grant(&mut self, wish: &Wish, user: &Kind) -> Result<Result<TargetId, String>, Mistake> {
        let (mut first, mut reasons) = (None, Vec::new());
        for name in &wish.names {
            match self.visit(name)? {
                Ok(id)
                    if matches!(self.targets[id].kind, Kind::Program)
                        && !matches!(user, Kind::Generate(_)) =>
                {
                    return Err(name
                        .mistake(format!("`{name}` is a program, so no target can use it"))
                        .hint("move the shared code into a [[library]]"));
                }
                Ok(id) => first = first.or(Some(id)),
                Err(reason) => reasons.push(reason),
            }
        }
        Ok(first.ok_or_else(|| reasons.join(", and ")))
    }

    fn add_run(&mut self, run: DeclaredRun) -> Result<(), Mistake> {
        let DeclaredRun {
            name,
            role,
            program,
            invocation,
        } = run;
        match self.visit(&program)? {
            Ok(id) if matches!(self.targets[id].kind, Kind::Program) => {
                self.targets.runs.push(Run {
                    name,
                    role,
                    program: id,
                    invocation,
                });
            }
            Ok(_) => {
                return Err(
                    program.mistake(format!("`{program}` is not a program, so it cannot be run"))
                );
            }
            Err(reason) => self.leave_out(name, Some(role), &reason),
        }
        Ok(())
    }

    fn leave_out(&mut self, name: Text, role: Option<Role>, reason: &str) {
        self.targets.left_out.push(LeftOut {
            name: name.value,
            role,
            absence: Absence::Lacking(reason.to_owned()),
        });
    }

    fn unknown(&self, name: &Text) -> Mistake {
        let mut known: Vec<&str> = self.nodes.keys().map(String::as_str).collect();
        known.retain(|known| self.path.last().is_none_or(|user| user != known));
        known.sort_unstable();
        known.extend(built_in_names().map(|name| -> &str { name }));
        name.mistake(format!("unknown target or dependency `{name}`"))
            .hint("declare a library from outside the project under [dependencies]")
            .suggest(name, known)
    }

    fn cycle(&self, name: &Text) -> Mistake {
        let start = self.path.iter().position(|user| user == name.as_str());
        let cycle = self.path[start.unwrap_or(0)..].join(" -> ");
        name.mistake(format!("the targets form a cycle: {cycle} -> {name}"))
            .hint("move what they need from each other into a library of its own")
    }
}

fn check_depth(depth: usize, name: &Text) -> Result<(), Mistake> {
    if depth >= DEPTH_LIMIT {
        return Err(name.mistake(format!(
            "targets use one another deeper than the limit of {DEPTH_LIMIT}"
        )));
    }
    Ok(())
}
