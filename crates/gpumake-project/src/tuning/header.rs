//! `NAME.h`, through which results reach host code in C99 or C++.
//!
//! It chooses parameters at run time, tells which were compiled, and computes the launch from the
//! manifest's formulas. Its members end in `_`, so that one file can also have them as macros.

use std::collections::BTreeMap;

use gpumake_toolchain::Language;
use gpumake_toolchain::c_syntax;

use super::formula::{BYTES, Formula};
use super::macros::NOTICE;
use super::{Configuration, Parameter, Problem, Results, Tunable, Value};

impl Tunable {
    /// The name and the text of the header for host code, and of the one with the macros.
    pub(crate) fn headers(&self, results: &Results) -> [(String, String); 2] {
        let writer = Writer {
            tunable: self,
            problem: &self.problems[0],
            prefix: self.c_name(),
            compiled: self.compiled(results),
        };
        [
            (format!("{}.h", self.name), writer.host_header(results)),
            (self.parameters_header(), self.built_macros(results)),
        ]
    }
}

struct Writer<'a> {
    tunable: &'a Tunable,
    /// Any of the problems: they share their parameters and the names of their dimensions.
    problem: &'a Problem,
    prefix: String,
    compiled: BTreeMap<u32, Configuration>,
}

impl Writer<'_> {
    fn host_header(&self, results: &Results) -> String {
        let mut parts = vec![
            format!("{NOTICE}\n#pragma once\n"),
            include_str!("shared.h").to_owned(),
            self.structure(),
            self.lookup(results),
            self.launch(),
        ];
        if self.tunable.recipe.language == Language::Cuda {
            parts.push(self.built());
        }
        parts.join("\n")
    }

    fn structure(&self) -> String {
        let prefix = &self.prefix;
        let fields: String = (self.problem.space.parameters.iter())
            .map(|parameter| {
                let kind = if parameter.has_words() {
                    "const char *"
                } else {
                    "long long "
                };
                format!("    {kind}{};\n", field(&parameter.name))
            })
            .collect();
        format!(
            "typedef struct {{
{fields}    /* The same for a run-time compiler, with the manifest's defines and flags. */
    const char *options;
}} {prefix}_parameters;
"
        )
    }

    fn lookup(&self, results: &Results) -> String {
        let (mut rows, mut ratios) = (String::new(), String::new());
        for choice in self.tunable.choices(results) {
            rows += &self.row(&choice.group, choice.problem, &choice.configuration);
        }
        for problem in &self.tunable.problems {
            rows += &self.row(&[], problem, &problem.default);
        }
        for (index, name) in self.problem.size.0.keys().enumerate() {
            let name = dimension(name);
            ratios += &format!(" * gpumake_ratio(rows[row].size[{index}], {name})");
        }
        let (prefix, size) = (&self.prefix, self.size_arguments());
        let dimensions = self.problem.size.0.len().max(1);
        format!(
            "/* The best parameters for this device, else for its architecture, else for its vendor, else
   the default; at the nearest size that was tuned. */
static inline const {prefix}_parameters *{prefix}_lookup(const gpumake_device *device{size}) {{
    static const struct {{
        size_t depth;
        const char *group[3];
        long long size[{dimensions}];
        {prefix}_parameters parameters;
    }} rows[] = {{
{rows}    }};
    const size_t count = sizeof rows / sizeof rows[0];
    size_t best = count;
    double nearest = 0;
    for (size_t row = 0; row < count; row++) {{
        const double distance = 1.0{ratios};
        if (!gpumake_in_group(device, rows[row].group)) continue;
        if (best == count || (rows[row].depth == rows[best].depth && distance < nearest)) {{
            best = row;
            nearest = distance;
        }}
    }}
    return &rows[best].parameters;
}}
"
        )
    }

    fn row(&self, group: &[&str], problem: &Problem, configuration: &Configuration) -> String {
        let depth = group.len();
        let group =
            [0, 1, 2].map(|part| group.get(part).map_or("NULL".into(), |text| string(text)));
        let size = Vec::from_iter(problem.size.0.values().map(i64::to_string)).join(", ");
        let size = if size.is_empty() { "0" } else { &size };
        let (group, parameters) = (group.join(", "), self.initializer(configuration));
        format!("        {{{depth}, {{{group}}}, {{{size}}},\n         {parameters}}},\n")
    }

    fn initializer(&self, configuration: &Configuration) -> String {
        let space = &self.problem.space;
        let member = |value| match value {
            Value::Integer(number) => format!("{number}, "),
            Value::Word(word) => format!("{}, ", string(&word)),
        };
        let members = String::from_iter(space.describe(configuration).0.into_values().map(member));
        let options = self.tunable.recipe.options(&space.macros(configuration));
        format!("{{{members}{}}}", string(&options.join(" ")))
    }

    fn built(&self) -> String {
        let (mut rows, mut tests) = (String::new(), String::new());
        let default = self.tunable.compiled_default();
        for configuration in self.compiled.values().chain([default]) {
            rows += &format!("        {},\n", self.initializer(configuration));
        }
        for (row, version) in self.compiled.keys().map(|arch| arch / 10).enumerate() {
            tests += &format!("    if (ptx_version == {version}) return &rows[{row}];\n");
        }
        let (prefix, last) = (&self.prefix, self.compiled.len());
        format!(
            "/* The parameters that the build compiled the kernel with. `ptx_version` is the loaded kernel's
   attribute of that name, such as 90: the architecture of its code, not of the GPU. */
static inline const {prefix}_parameters *{prefix}_built(int ptx_version) {{
    static const {prefix}_parameters rows[] = {{
{rows}    }};
    (void)ptx_version;
{tests}    return &rows[{last}];
}}
"
        )
    }

    fn launch(&self) -> String {
        let kernel = &self.tunable.kernel;
        let assign = |target: String, formula| {
            format!("    launch.{target} = (size_t){};\n", self.formula(formula))
        };
        let mut body = String::new();
        for (name, formulas) in [("block", &kernel.block), ("grid", &kernel.grid)] {
            let lines = formulas.iter().enumerate();
            body.extend(lines.map(|(axis, formula)| assign(format!("{name}[{axis}]"), formula)));
        }
        if let Some(bytes) = &kernel.shared_bytes {
            body += &assign("shared_bytes".into(), bytes);
        }
        let names = self.problem.size.0.keys();
        let unused: String = names
            .map(|name| format!(", (void){}", dimension(name)))
            .collect();
        let (prefix, size) = (&self.prefix, self.size_arguments());
        format!(
            "/* The launch that the manifest describes. */
static inline gpumake_launch {prefix}_launch(const {prefix}_parameters *parameters{size}) {{
    gpumake_launch launch = {{{{1, 1, 1}}, {{1, 1, 1}}, 0}};
    (void)parameters{unused};
{body}    return launch;
}}
"
        )
    }

    fn formula(&self, formula: &Formula) -> String {
        let (space, default) = (&self.problem.space, &self.problem.default);
        let values = space.values(default);
        let spell = |used: &str| {
            let name = used.strip_suffix(BYTES).unwrap_or(used);
            let index = space.names.iter().position(|known| known == name);
            let index = index.expect("a formula's names are checked");
            match space.parameters.get(index) {
                None if self.problem.size.0.contains_key(name) => dimension(name),
                None => format!("{}LL", values[index]),
                Some(parameter) if name != used => by_word(parameter, |code| parameter.bytes(code)),
                Some(parameter) if parameter.has_words() => by_word(parameter, Some),
                Some(_) => format!("parameters->{}", field(name)),
            }
        };
        formula.to_c(spell).expect("a formula has only integers")
    }

    fn size_arguments(&self) -> String {
        let names = self.problem.size.0.keys();
        names
            .map(|name| format!(", long long {}", dimension(name)))
            .collect()
    }
}

/// A parameter's member of the structure. The suffix keeps it from being a macro or a keyword.
fn field(parameter: &str) -> String {
    format!("{parameter}_")
}

/// A C expression that gives `number` of the code of the word that `parameter` has.
fn by_word(parameter: &Parameter, number: impl Fn(i64) -> Option<i64>) -> String {
    let member = field(&parameter.name);
    let case = |(word, code)| {
        Some(format!(
            "!strcmp(parameters->{member}, {}) ? {}LL : ",
            string(word),
            number(code)?
        ))
    };
    format!(
        "({}-1LL)",
        String::from_iter(parameter.coded_words().filter_map(case))
    )
}

fn dimension(name: &str) -> String {
    format!("size_{name}_")
}

fn string(text: &str) -> String {
    c_syntax::string_literal(text.as_bytes())
}
