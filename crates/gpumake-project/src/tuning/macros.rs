//! The headers that give a CUDA kernel its parameters as macros: the build's, and the tuner's.
//!
//! They come after CUDA's own headers, which a macro such as `T` on the command line would break.

use super::header::NOTICE;
use super::{Configuration, Results, Tunable, Values};

/// What the command line puts before the name of a candidate's parameter.
const CANDIDATE: &str = "gpumake_candidate_";

impl Tunable {
    /// The name of the header that the build starts a compile of the kernel's source with.
    pub(crate) fn parameters_header(&self) -> String {
        format!("{}_parameters.h", self.name)
    }

    /// That header's text: the best parameters for the architecture being compiled. A source may
    /// include it by name, so it gives way to a candidate.
    pub(super) fn built_macros(&self, results: &Results) -> String {
        let defines = |configuration: &Configuration| -> String {
            let values = self.problems[0].space.describe(configuration);
            values.assignments().map(|each| define(&each)).collect()
        };
        let mut text = format!("{NOTICE}\n#pragma once\n\n{}", self.fixed_macros());
        text += &format!("#if defined(GPUMAKE_CANDIDATE_{})\n", self.c_name());
        for (arch, configuration) in &self.compiled(results) {
            text += &format!("#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ == {arch}\n");
            text += &defines(configuration);
        }
        format!("{text}#else\n{}#endif\n", defines(self.compiled_default()))
    }

    /// The name of the header that takes the parameters from the command line.
    pub(crate) fn candidate_header(&self) -> String {
        format!("{}_candidate.h", self.name)
    }

    /// That header's text. It holds no results, so candidates stay cached when those change.
    pub(crate) fn candidate_macros(&self) -> String {
        let parameters = self.problems[0].space.parameters().iter();
        let aliases: String = parameters
            .map(|each| format!("#define {0} {CANDIDATE}{0}\n", each.name))
            .collect();
        let (name, fixed) = (self.c_name(), self.fixed_macros());
        format!("{NOTICE}\n#define GPUMAKE_CANDIDATE_{name}\n{fixed}{aliases}")
    }

    /// The flags that make nvcc compile the kernel with `parameters`.
    pub fn candidate_flags(&self, parameters: &Values) -> Vec<String> {
        let defines = parameters
            .assignments()
            .map(|each| format!("-D{CANDIDATE}{each}"));
        let header = self.candidate_header();
        defines.chain([format!("-include={header}")]).collect()
    }

    /// A macro that this kernel and `other` could give different values.
    pub(crate) fn contested_macro<'a>(&'a self, other: &'a Self) -> Option<&'a str> {
        let is_contested = |(name, value): &(&str, Option<&str>)| {
            (other.macros())
                .any(|theirs| theirs.0 == *name && (value.is_none() || theirs.1 != *value))
        };
        self.macros().find(is_contested).map(|(name, _)| name)
    }

    /// Each macro's name, and its value unless that is tuned.
    fn macros(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        let tuned = self.problems[0].space.parameters().iter();
        let in_flags = (self.recipe.flags.iter()).filter_map(|flag| flag.strip_prefix("-D"));
        let defines = self.recipe.defines.iter().map(String::as_str);
        let fixed = defines.chain(in_flags).map(name_and_value);
        (tuned.map(|each| (each.name.as_str(), None)))
            .chain(fixed.map(|(name, value)| (name, Some(value))))
    }

    fn fixed_macros(&self) -> String {
        self.recipe
            .defines
            .iter()
            .map(|each| define(each))
            .collect()
    }
}

fn name_and_value(assignment: &str) -> (&str, &str) {
    assignment.split_once('=').unwrap_or((assignment, "1"))
}

fn define(assignment: &str) -> String {
    let (name, value) = name_and_value(assignment);
    format!("#define {name} {value}\n")
}
