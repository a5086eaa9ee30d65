//! No command, flag, variable, manifest key, JSON field or CMake function that was released is gone.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::release::{Release, printed};
use crate::support::Sandbox;

const FILE: &str = "names.txt";

/// The commands that report, in an order in which each has something to tell.
const REPORTS: [&str; 17] = [
    "targets --json",
    "explain --json",
    "report --json",
    "kernels --json --save kernels.json",
    "kernels --json --check kernels.json",
    "inspect gpumake-out/release/lib/libdevice.a --gpu 9.0,7.5 --json",
    "test --json",
    "tune --json",
    "tune --json --list-devices",
    "archs --json 80",
    "archs --json --detect",
    "flags --json -- -flto -std=gnu++17",
    "doctor --json",
    "toolkit list --json",
    "cache stats --json",
    "cache verify --json",
    "cache trim --json",
];

/// The field whose own keys are data: the names of stages.
const TABLE: &str = "cache stats --json` .stages";

/// Fields that are empty on some machines, so that what is in them cannot be compared.
const BY_MACHINE: [&str; 3] = [
    "doctor --json` .driver",
    "doctor --json` .notes",
    "doctor --json` .problems",
];

/// For each place, the names that it has.
#[derive(Default)]
struct Names(BTreeMap<String, BTreeSet<String>>);

impl Names {
    fn of_this_version(release: &Release) -> Self {
        let (sandbox, mut names) = (release.project(), Self::default());
        names.add_command("gpumake", &gpumake::grammar());
        for (name, _) in gpumake::variables::GROUPS
            .iter()
            .flat_map(|it| it.variables)
        {
            names.add("variables", name);
        }
        let schema = sandbox.json(&["schema"]);
        names.add_keys("gpumake.toml", &schema, &schema);
        names.add_functions(&printed(&sandbox, "cmake-module"));
        names.add_reports(&sandbox);
        names
    }

    fn add(&mut self, place: &str, name: impl ToString) {
        (self.0.entry(place.to_owned()).or_default()).insert(name.to_string());
    }

    fn add_command(&mut self, place: &str, command: &clap::Command) {
        for flag in command.get_arguments() {
            let aliases = flag.get_all_aliases().unwrap_or_default();
            for long in flag.get_long().into_iter().chain(aliases) {
                self.add(place, format!("--{long}"));
            }
            if let Some(short) = flag.get_short() {
                self.add(place, format!("-{short}"));
            }
        }
        for child in command.get_subcommands().filter(|it| !it.is_hide_set()) {
            self.add(place, child.get_name());
            self.add_command(&format!("{place} {}", child.get_name()), child);
        }
    }

    /// Keys go by their paths in a manifest, since the schema's own names for tables may change.
    fn add_keys(&mut self, place: &str, part: &Value, schema: &Value) {
        for (key, value) in part["properties"].as_object().into_iter().flatten() {
            self.add(place, key);
            self.add_keys(&format!("{place} {key}"), value, schema);
        }
        let referred = part["$ref"]
            .as_str()
            .and_then(|it| schema.pointer(&it[1..]));
        let members = ["items", "additionalProperties"].map(|key| part.get(key));
        let forms = ["anyOf", "oneOf", "allOf"].map(|key| part[key].as_array());
        let forms = forms.into_iter().flatten().flatten();
        for inner in members.into_iter().chain([referred]).flatten().chain(forms) {
            self.add_keys(place, inner, schema);
        }
    }

    fn add_functions(&mut self, module: &str) {
        let heads = (module.lines())
            .filter_map(|it| it.strip_prefix("function(").or(it.strip_prefix("macro(")));
        let names = heads.filter_map(|head| head.split([' ', ')']).next());
        for name in names.filter(|name| !name.starts_with('_')) {
            self.add("CMake", name);
        }
    }

    fn add_reports(&mut self, sandbox: &Sandbox) {
        printed(sandbox, "build device");
        for line in REPORTS {
            let report = serde_json::from_str(&printed(sandbox, line)).unwrap();
            self.add_fields(&format!("`{line}`"), &report);
        }
    }

    fn add_fields(&mut self, place: &str, value: &Value) {
        if BY_MACHINE.iter().any(|field| place.ends_with(field)) {
            return;
        }
        for member in value.as_array().into_iter().flatten() {
            self.add_fields(place, member);
        }
        for (field, inner) in value.as_object().into_iter().flatten() {
            if place.ends_with(TABLE) {
                self.add_fields(&format!("{place}.*"), inner);
            } else {
                self.add(place, field);
                self.add_fields(&format!("{place} .{field}"), inner);
            }
        }
    }
}

pub(crate) fn write(release: &Release, folder: &Path) {
    let lines = (Names::of_this_version(release).0.into_iter())
        .map(|(place, names)| format!("{place}: {}\n", Vec::from_iter(names).join(" ")));
    fs::write(folder.join(FILE), lines.collect::<String>()).unwrap();
}

#[test]
fn each_release_s_names_are_still_there() {
    for release in Release::all() {
        let Names(now) = Names::of_this_version(release);
        let released = fs::read_to_string(release.written(FILE)).unwrap();
        let mut gone = Vec::new();
        for (place, names) in released.lines().map(|it| it.split_once(": ").unwrap()) {
            let is_gone = |name: &&str| !now.get(place).is_some_and(|it| it.contains(*name));
            gone.extend(names.split(' ').filter(is_gone).map(|name| (place, name)));
        }
        assert!(
            released.contains("gpumake build: ") && gone.is_empty(),
            "gone: {gone:?}"
        );
    }
}
