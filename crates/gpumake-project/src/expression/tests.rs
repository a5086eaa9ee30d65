//! The language's meaning and its errors, by example.

use proptest::prelude::*;

use super::*;

fn lookup(name: &str) -> Option<Value> {
    Some(match name {
        "A" => Value::Integer(12),
        "B" => Value::Integer(5),
        "option.fast-math" => Value::Boolean(true),
        "compiler" => Value::String("gcc".into()),
        "env.LEVEL" => Value::String("3".into()),
        "env.UNSET" => Value::String("".into()),
        "cuda-version" => Value::Version(Version::parse("12.6.85")?),
        "compiler-version" => Value::Version(Version::parse("12")?),
        _ => return None,
    })
}

#[test]
fn conditions_mean_what_they_say() {
    for (text, expected) in [
        ("option.fast-math && compiler == 'gcc'", true),
        ("!option.fast-math || compiler != \"gcc\"", false),
        ("true || false && false", true),
        ("cuda-version >= 12.6 && cuda-version == 12.6", true),
        ("cuda-version > 12.6", false),
        ("cuda-version < 12.10 && cuda-version == 12", true),
        ("compiler-version >= '4.9.0'", true),
        ("compiler-version >= 12.1", false),
        ("env.LEVEL == 3 && env.LEVEL > 2", true),
        ("env.UNSET == 3", false),
        ("false && 1 / 0 == 1", false),
        ("A % B && env.LEVEL && !env.UNSET", true),
    ] {
        let holds = Expression::parse(text).unwrap().holds(lookup);
        assert_eq!(holds, Ok(expected), "{text}");
    }
}

#[test]
fn formulas_follow_the_arithmetic_of_c() {
    for (text, expected) in [
        ("A-B-1", 6),
        ("2 + A * B % 7", 6),
        ("-A / B", -2),
        ("ceil_div(A, B) + round_up(A, B)", 18),
        ("ceil_div(-A, B)", -2),
        ("min(A, B) * max(A, B)", 60),
        ("A < B ? 1 / 0 : A == 12 ? 2 : 3", 2),
        ("(A > B) * 4", 4),
    ] {
        let value = Expression::parse_formula(text).unwrap().integer(lookup);
        assert_eq!(value, Ok(expected), "{text}");
    }
}

#[test]
fn errors_name_their_cause_and_byte() {
    let deep = "(".repeat(100_000);
    let long = "1+".repeat(100_000) + "1";
    for (text, offset, message) in [
        ("", 0, "expected a value, found the end of the expression"),
        ("A = 1", 2, "unexpected `=`"),
        ("(A", 2, "expected `)`, found the end of the expression"),
        ("A and B", 2, "expected an operator, found `and`"),
        ("'é' == 'x", 8, "this string has no closing '"),
        ("1 < A < 3", 6, "comparisons do not chain"),
        ("A + C", 4, "unknown name `C`"),
        ("A % (B - 5)", 2, "division by zero"),
        ("9223372036854775807 + 1", 20, "integer overflow"),
        ("9223372036854775808", 0, "integer overflow"),
        ("12.6", 0, "expected true or false, found the version 12.6"),
        (
            "compiler < 1",
            9,
            "cannot compare the string 'gcc' with the integer 1",
        ),
        (
            &deep,
            33,
            "the expression is nested more than 32 levels deep",
        ),
        (&long, 512, "the expression has more than 512 terms"),
    ] {
        let result = Expression::parse(text).and_then(|parsed| parsed.holds(lookup));
        let error = result.unwrap_err();
        assert_eq!((error.offset, &*error.to_string()), (offset, message));
    }
}

#[test]
fn unknown_names_are_found_without_evaluating_and_get_a_hint() {
    let hint = |text| {
        let checked = Expression::parse(text)
            .unwrap()
            .check_names(&["A", "profile"]);
        checked.unwrap_err().hint.unwrap()
    };
    assert_eq!(hint("true || profiel"), "did you mean `profile`?");
    assert_eq!(hint("A-1"), "to subtract, put spaces around `-`");
}

proptest! {
    #[test]
    fn any_text_gives_a_value_or_an_error_within_it(text in "[-AB019(),.!<=&|?:*/%'é ]{0,24}") {
        if let Err(error) = Expression::parse(&text).and_then(|parsed| parsed.holds(lookup)) {
            prop_assert!(text.is_char_boundary(error.offset));
        }
    }
}
