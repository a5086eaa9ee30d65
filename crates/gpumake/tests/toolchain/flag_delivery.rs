//! Through the real nvcc, a host flag arrives as it was typed, or gpumake says that it does not.

use proptest::prelude::*;
use proptest::test_runner::{Config, TestRunner};
use serde_json::Value;

use crate::fixtures::run;
use crate::support::{Cuda, Sandbox};

/// Records the arguments of the call that preprocesses `k.cu`. nvcc first tries the compiler on a
/// file of its own, its last argument, and that call goes to the real one.
const RECORDER: &str = r#"for last; do [ "$last" != k.cu ] || { printf '%s\0' "$@" > received; exit; }; done
exec /usr/bin/g++ -E -x c++ "$last""#;

/// Options that nvcc respells, joining the value to them or parting it from them.
const RESPELLED: [&str; 5] = ["-D", "-U", "-I", "-isystem", "-include"];

fn translate(sandbox: &Sandbox, flags: &[String]) -> (Vec<String>, Value) {
    let printed = run(sandbox.gpumake(&["flags", "--json", "--"]).args(flags), 0);
    let translation: Value = serde_json::from_str(&printed.out).unwrap();
    (
        serde_json::from_value(translation["args"].clone()).unwrap(),
        translation,
    )
}

/// The host compiler's arguments, each respelled option joined to its value.
fn received(sandbox: &Sandbox, args: &[String]) -> Vec<String> {
    sandbox.write("received", "");
    run(
        sandbox
            .command(sandbox.nvcc())
            .args(["-ccbin", "./g++", "-E", "k.cu"])
            .args(args),
        0,
    );
    joined(sandbox.read_text("received").split('\0'))
}

fn joined<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut words = words.into_iter();
    let next = || {
        let word = words.next()?;
        Some(
            [
                word,
                if RESPELLED.contains(&word) {
                    words.next()?
                } else {
                    ""
                },
            ]
            .concat(),
        )
    };
    std::iter::from_fn(next).collect()
}

fn recording_sandbox(cuda: Cuda) -> Sandbox {
    let sandbox = Sandbox::with(cuda);
    sandbox.script("g++", RECORDER);
    sandbox.write("k.cu", "");
    sandbox
}

fn flag() -> impl Strategy<Value = Vec<String>> {
    let text = || r#"([ -~é]|[ ,"'\\$`]){0,10}"#;
    let pair = |option: &str, value: String, is_apart| {
        if is_apart {
            vec![option.to_owned(), value]
        } else {
            vec![format!("{option}{value}")]
        }
    };
    let one_of = |choices: &'static [&'static str]| prop::sample::select(choices);
    prop_oneof![
        (text(), any::<bool>()).prop_map(move |(text, apart)| pair(
            "-D",
            format!("N={text}"),
            apart
        )),
        (one_of(&["-I", "-isystem"]), text(), any::<bool>())
            .prop_map(move |(option, text, apart)| pair(option, format!("={text}"), apart)),
        "[a-z,=$][a-z,=$; ]{0,6}h".prop_map(move |path| pair("-include", path, true)),
        (
            one_of(&["-Wp,-DX=", "-fdebug-prefix-map=", "--sysroot="]),
            text()
        )
            .prop_map(move |(option, text)| pair(option, text, false)),
        (one_of(&["-iquote", "--param", "-Xlinker"]), text()).prop_map(move |(option, text)| pair(
            option,
            format!("v{text}"),
            true
        )),
        one_of(&[
            "-O2",
            "-UN",
            "-Werror",
            "-g",
            "-pthread",
            "-flto",
            "-std=gnu++17",
            "-std=c++14",
            "-fopenmp=libomp"
        ])
        .prop_map(|flag| vec![flag.to_owned()]),
    ]
}

fn any_flag_arrives_as_typed_or_is_listed(cuda: Cuda) {
    let sandbox = recording_sandbox(cuda);
    let config = Config {
        cases: 24,
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let check = |flags: Vec<Vec<String>>| {
        let (args, translation) = translate(&sandbox, &flags.concat());
        let received = received(&sandbox, &args);
        for flag in &flags {
            let listed = |list: &str| {
                let entries = translation[list].as_array().unwrap();
                entries.iter().find(|entry| entry["flag"] == flag.join(" "))
            };
            let expected = match listed("rewritten") {
                _ if listed("dropped").is_some() => continue,
                Some(entry) => vec![entry["to"].as_str().unwrap().to_owned()],
                None => joined(flag.iter().map(String::as_str)),
            };
            let arrived = received
                .windows(expected.len())
                .any(|window| window == expected);
            prop_assert!(arrived, "{expected:?} is not in {received:?}");
        }
        Ok(())
    };
    TestRunner::new(config)
        .run(&prop::collection::vec(flag(), 1..16), check)
        .unwrap();
}

on_toolkits!(any_flag_arrives_as_typed_or_is_listed);

#[test]
fn commas_and_the_order_of_macros_survive() {
    let sandbox = recording_sandbox(Cuda::V13_0);
    let flags = [
        "-O2",
        "-Wp,-D_FORTIFY_SOURCE=2",
        "-Werror",
        "-Wshadow",
        "-DA",
        "-UA",
        "-UB",
        "-DB",
    ]
    .map(String::from);
    let mut received = received(&sandbox, &translate(&sandbox, &flags).0);
    received.retain(|word| flags.contains(word));
    assert_eq!(received, flags);
}

#[test]
fn a_macro_with_a_comma_and_a_space_reaches_both_passes() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.cu",
        "template <class A, class B> struct Pair { A a; B b; };\n\
         static_assert(sizeof(PAIR) == 8 && sizeof(TEXT) == 6);\n\
         __global__ void k(PAIR *pair) { pair->b = 1; }\n",
    );
    let flags = [
        "-DPAIR=Pair<int, float>",
        r#"-DTEXT="$a\n,\"""#,
        "-std=gnu++17",
        "-Wpedantic",
        "-Werror",
        "-flto",
    ];
    let (args, _) = translate(&sandbox, &flags.map(String::from));
    assert_eq!(
        run(
            sandbox
                .command(sandbox.nvcc())
                .args(["-c", "k.cu"])
                .args(args),
            0
        )
        .err,
        ""
    );
}
