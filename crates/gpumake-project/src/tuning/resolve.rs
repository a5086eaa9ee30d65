//! Turns the repeats of a `[[tune]]` table into tunables, and joins those that share a name.

use gpumake_toolchain::Language;
use gpumake_toolchain::identifier::is_identifier;

use super::{Element, Recipe, Tunable, problem};
use crate::files::Files;
use crate::manifest::tune::TuneTable;
use crate::manifest::{Mistake, Text, strings};
use crate::scope::Scope;

/// One repeat of `table`, as a tunable with one problem.
pub(crate) fn resolve(
    table: &TuneTable,
    name: Text,
    scope: &Scope<'_>,
    files: Files<'_>,
) -> Result<Tunable, Mistake> {
    if !is_identifier(&name.replace('-', "_")) {
        let mistake = name.mistake(format!("`{name}` cannot start the names of C functions"));
        return Err(mistake.hint("use letters, digits, `_` and `-`, and start with a letter"));
    }
    let recipe = recipe(table, scope, files)?;
    let (kernel, problem) = problem::resolve(table, scope, files, &recipe)?;
    Ok(Tunable {
        name,
        recipe,
        kernel,
        problems: vec![problem],
    })
}

fn recipe(table: &TuneTable, scope: &Scope<'_>, files: Files<'_>) -> Result<Recipe, Mistake> {
    let language = language(table, scope)?;
    let precision = table.precision.as_ref().map(|written| {
        let text = scope.one_as_text(written)?;
        let element = Element::parse(&text)?;
        let number = element.precision_number();
        let number = number.ok_or_else(|| text.mistake(format!("`{text}` is not a precision")))?;
        Ok((element, format!("PRECISION={number}")))
    });
    let (precision, precision_macro) = precision.transpose()?.unzip();
    let defines = scope.for_macros().all(&table.defines)?;
    for define in &defines {
        check_define(define, table, language)?;
    }
    let flags = scope.all(match language {
        Language::Cuda => &table.cuda_flags,
        _ => &table.opencl_flags,
    })?;
    Ok(Recipe {
        language,
        precision,
        defines: Vec::from_iter(precision_macro.into_iter().chain(strings(&defines))),
        include: files.folders(scope, &table.include)?,
        flags: strings(&flags).collect(),
    })
}

fn language(table: &TuneTable, scope: &Scope<'_>) -> Result<Language, Mistake> {
    let Some(written) = &table.language else {
        let source = scope.one(&table.source)?;
        return match Language::of(source.as_str().as_ref()) {
            Some(language @ (Language::Cuda | Language::OpenCl)) => Ok(language),
            Some(Language::Hip) => Err(not_through_hip().at(source.offset)),
            _ => Err(source
                .mistake(format!("the name `{source}` does not tell its language"))
                .hint("add `language = \"cuda\"` or `language = \"opencl\"`")),
        };
    };
    let name = scope.one(written)?;
    match name.to_lowercase().as_str() {
        "cuda" => Ok(Language::Cuda),
        "opencl" => Ok(Language::OpenCl),
        "hip" => Err(not_through_hip().at(name.offset)),
        _ => Err(name
            .mistake(format!("unknown language `{name}`"))
            .suggest(&name, ["cuda", "opencl"])),
    }
}

pub(crate) fn not_through_hip() -> Mistake {
    Mistake::unlocated("gpumake cannot tune through HIP")
        .hint("it tunes CUDA kernels on NVIDIA's GPUs, and OpenCL kernels on any")
}

/// A macro must mean the same on a command line, in a header and in OpenCL's one string of options.
fn check_define(define: &Text, table: &TuneTable, language: Language) -> Result<(), Mistake> {
    let name = define.split('=').next().unwrap_or_default();
    let fault = if !is_identifier(name) {
        "is not `NAME` or `NAME=VALUE`"
    } else if table.parameters.contains_key(name) {
        "defines a parameter"
    } else if define.contains(char::is_control) || define.ends_with('\\') {
        "does not stay on one line"
    } else if language == Language::OpenCl && define.contains(char::is_whitespace) {
        "has a space, at which OpenCL would split it"
    } else {
        return Ok(());
    };
    Err(define.mistake(format!("`{}` {fault}", define.escape_debug())))
}

impl Tunable {
    /// Adds the size of another repetition of the table with the same name. One header serves both.
    pub(crate) fn merge(&mut self, repeat: Self) -> Result<(), Mistake> {
        let (ours, theirs) = (&self.problems[0], &repeat.problems[0]);
        let is_same_kernel = self.recipe == repeat.recipe
            && self.kernel == repeat.kernel
            && ours.space.parameters == theirs.space.parameters
            && ours.space.names == theirs.space.names;
        let name = &repeat.name;
        if !is_same_kernel {
            let message = format!("two kernels called `{name}` differ in more than their `size`");
            let hint =
                "put the variable that tells them apart into `name`, as in \"gemm_${precision}\"";
            return Err(name.mistake(message).hint(hint));
        }
        if self.problems.iter().any(|known| known.size == theirs.size) {
            let mistake = name.mistake(format!("`{name}` is given twice with the same `size`"));
            return Err(mistake.hint("use each variable of `for-each` in `name` or in `size`"));
        }
        self.problems.extend(repeat.problems);
        Ok(())
    }
}
