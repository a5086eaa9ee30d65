//! Turns a compiler's and a linker's flags into the properties of a CMake target.

use std::path::Path;

use gpumake_toolchain::{Language, Platform};
use indexmap::IndexSet;

use crate::dependencies::{Found, TargetType};
use crate::standard::Standard;

/// A target's properties, with values that are ready to stand inside quotes.
#[derive(Default)]
pub(super) struct Properties {
    pub(super) include: Vec<String>,
    defines: Vec<String>,
    compile_options: Vec<String>,
    /// Options that still need a condition on the language.
    own_options: Option<String>,
    features: Vec<String>,
    link_folders: Vec<String>,
    pub(super) link_libraries: Vec<String>,
    link_options: Vec<String>,
}

impl Properties {
    /// CMake drops a definition that has parameters or a `#`, and lets the shell expand `$(…)` in
    /// one. Such a definition becomes a compile option, which CMake quotes correctly.
    pub(super) fn add_define(&mut self, define: &str) {
        let define = &with_balanced_brackets(define);
        let name = define.split('=').next().unwrap_or_default();
        if name.contains('(') || define.contains(['#', '$']) {
            self.compile_options.push(literal(&format!("-D{define}")));
        } else {
            self.defines.push(literal(define));
        }
    }

    /// Adds what `add` takes from a dependency. If that differs by the type of the user's target, each
    /// type's entries get a condition.
    pub(super) fn add_by_type(&mut self, found: &Found, add: impl Fn(&mut Self, &Found)) {
        if found.other_types.is_empty() {
            return add(self, found);
        }
        let is = |kind: &TargetType| {
            format!("$<STREQUAL:$<TARGET_PROPERTY:TYPE>,{}>", kind.cmake_name())
        };
        let others = Vec::from_iter(found.other_types.iter().map(|(kind, _)| is(kind)));
        let rest = format!("$<NOT:$<OR:{}>>", others.join(","));
        let each = others
            .iter()
            .zip(found.other_types.iter().map(|(_, it)| it));
        for (condition, found) in each.chain([(&rest, found)]) {
            let mut own = Self::default();
            add(&mut own, found);
            for ((_, all), (_, own)) in self.lists().into_iter().zip(own.lists()) {
                all.extend(own.iter().map(|entry| format!("$<{condition}:{entry}>")));
            }
        }
    }

    /// Each property's name and entries.
    pub(super) fn lists(&mut self) -> [(&'static str, &mut Vec<String>); 7] {
        [
            ("INTERFACE_INCLUDE_DIRECTORIES", &mut self.include),
            ("INTERFACE_COMPILE_DEFINITIONS", &mut self.defines),
            ("INTERFACE_COMPILE_OPTIONS", &mut self.compile_options),
            ("INTERFACE_COMPILE_FEATURES", &mut self.features),
            ("INTERFACE_LINK_DIRECTORIES", &mut self.link_folders),
            ("INTERFACE_LINK_LIBRARIES", &mut self.link_libraries),
            ("INTERFACE_LINK_OPTIONS", &mut self.link_options),
        ]
    }

    /// Adds a dependency's flags and standards. What not every language takes gets a condition.
    pub(super) fn add_usage(&mut self, found: &Found) {
        let languages = [
            (Language::C, "C"),
            (Language::Cxx, "CXX"),
            (Language::Cuda, "CUDA"),
            (Language::Hip, "HIP"),
        ];
        let each = languages.map(|(language, name)| {
            let (mut properties, own) = (Self::default(), found.flags_for(language));
            properties.add_compile_flags(own.map_or(&found.compile_flags, |it| &it.flags));
            // nvcc would refuse the host compiler's options.
            if language == Language::Cuda || (language == Language::Hip && own.is_some()) {
                let options = own.iter().flat_map(|it| &it.gpu_options);
                properties.own_options = group(&Vec::from_iter(options.map(String::as_str)));
            }
            let standard = own.map_or(found.minimum_standard, |it| it.minimum_standard);
            let digits = standard
                .filter(|it| *it >= Standard::of(99))
                // CMake before 3.21 refuses HIP's features, and later ones give HIP the standard of C++.
                .filter(|it| language != Language::Hip || Some(*it) > found.minimum_standard)
                .map(Standard::digits);
            let feature = digits.map(|it| format!("{}_std_{it}", name.to_lowercase()));
            self.features.extend(feature);
            (name, properties)
        });
        self.include.extend(merged(&each, |it| &it.include));
        self.defines.extend(merged(&each, |it| &it.defines));
        self.compile_options
            .extend(merged(&each, |it| &it.compile_options));
        for (name, properties) in &each {
            let options = properties.own_options.iter();
            self.compile_options
                .extend(options.map(|it| only_for(name, it)));
        }
    }

    fn add_compile_flags(&mut self, flags: &[String]) {
        let (mut flags, mut others) = (flags.iter(), Vec::new());
        while let Some(flag) = flags.next() {
            match flag.strip_prefix("-isystem").or(flag.strip_prefix("-I")) {
                Some("") => self
                    .include
                    .extend(flags.next().map(|folder| literal(folder))),
                Some(folder) => self.include.push(literal(folder)),
                None => match flag.strip_prefix("-D") {
                    Some(define) => self.add_define(define),
                    None => others.push(flag.as_str()),
                },
            }
        }
        self.own_options = group(&others);
    }

    pub(super) fn add_link_flags(&mut self, found: &Found, platform: Platform) {
        match platform {
            Platform::Linux | Platform::MinGw => self.add_gcc_link_flags(found),
            Platform::Msvc => self.add_msvc_link_flags(&found.link_flags),
        }
        let for_device = group(&Vec::from_iter(
            found.device_link_flags.iter().map(String::as_str),
        ));
        self.link_options
            .extend(for_device.map(|it| format!("$<DEVICE_LINK:{it}>")));
    }

    /// A linker's option such as `--whole-archive` acts on the libraries after it, and CMake would move
    /// it. So all from the first such option on are one entry, which CMake leaves as it is.
    fn add_gcc_link_flags(&mut self, found: &Found) {
        let flags = &found.link_flags;
        let is_library = |flag: &String| flag.starts_with("-l") || Path::new(flag).is_absolute();
        let before_last = &flags[..flags.iter().rposition(is_library).unwrap_or(0)];
        let is_for_linker = |flag: &String| flag.starts_with("-Wl,") || flag == "-Xlinker";
        let (apart, together) = flags.split_at(
            before_last
                .iter()
                .position(is_for_linker)
                .unwrap_or(flags.len()),
        );
        self.add_separate_link_flags(apart);
        // Nothing protects a `$` there from Ninja or make, as in a run path, whose place does not matter.
        let (with_dollar, together): (Vec<_>, Vec<_>) =
            together.iter().cloned().partition(|it| it.contains('$'));
        self.add_separate_link_flags(&with_dollar);
        if let Ok(line) = shlex::try_join(together.iter().map(String::as_str))
            && !line.is_empty()
        {
            // CMake takes an entry for a file unless it starts with a dash, so that goes before any quote.
            let line = line
                .strip_prefix("'-")
                .map_or(line.clone(), |rest| format!("-'{rest}"));
            self.link_libraries.push(literal(&line));
            // CMake's device link takes only the archives that are entries of their own.
            let archives = together
                .iter()
                .filter(|it| it.starts_with('/') && it.ends_with(".a"));
            self.link_libraries.extend(archives.map(|it| literal(it)));
            let folders = found
                .run_paths
                .iter()
                .map(|it| literal(&it.to_string_lossy()));
            self.link_folders.extend(folders);
        }
    }

    /// CMake does not quote the flags among the libraries, so only plain ones go there.
    fn add_separate_link_flags(&mut self, flags: &[String]) {
        let is_plain = |flag: &str| {
            flag.chars()
                .all(|c| c.is_ascii_alphanumeric() || "_-+.:".contains(c))
        };
        let mut others = Vec::new();
        for flag in flags {
            let follows_option = others
                .last()
                .is_some_and(|last| ["-Xlinker", "-L", "-l"].contains(last));
            match flag
                .strip_prefix("-L")
                .filter(|it| Path::new(it).is_absolute())
            {
                _ if follows_option || flag == "-l" => others.push(flag.as_str()),
                Some(folder) => self.link_folders.push(literal(folder)),
                None if Path::new(flag).is_absolute()
                    || (flag.starts_with("-l") && is_plain(flag)) =>
                {
                    self.link_libraries.push(literal(flag))
                }
                None => others.push(flag),
            }
        }
        self.link_options.extend(group(&others));
    }

    /// Each of `link`'s options is one argument, and a slash may start an option or a path.
    fn add_msvc_link_flags(&mut self, flags: &[String]) {
        for flag in flags.iter().map(|flag| Platform::Msvc.link_argument(flag)) {
            let is_option = flag.starts_with(['-', '/']) && flag.contains(':');
            match flag.strip_prefix("-libpath:") {
                Some(folder) => self.link_folders.push(literal(folder)),
                None if !is_option && flag.to_ascii_lowercase().ends_with(".lib") => {
                    self.link_libraries.push(literal(&flag));
                }
                None => self.link_options.push(literal(&flag)),
            }
        }
    }
}

/// The entries of one property for each language, with a condition on those that some language lacks.
fn merged(
    each: &[(&str, Properties)],
    property: fn(&Properties) -> &Vec<String>,
) -> IndexSet<String> {
    let is_for_all = |entry| each.iter().all(|(_, it)| property(it).contains(entry));
    let entries = each
        .iter()
        .flat_map(|(name, it)| property(it).iter().map(move |entry| (name, entry)));
    entries
        .map(|(name, entry)| match is_for_all(entry) {
            true => entry.clone(),
            false => only_for(name, entry),
        })
        .collect()
}

fn only_for(language: &str, entry: &str) -> String {
    format!("$<$<COMPILE_LANGUAGE:{language}>:{entry}>")
}

/// CMake does not split a list inside square brackets, and has no escape for them. A macro's
/// unbalanced brackets are therefore balanced in a C comment, which does not change its value.
fn with_balanced_brackets(define: &str) -> String {
    let [opening, closing] = ['[', ']'].map(|bracket| define.matches(bracket).count());
    let lacking = if opening < closing { "[" } else { "]" };
    match opening.abs_diff(closing) {
        0 => define.to_owned(),
        count => format!("{define} /*{}*/", lacking.repeat(count)),
    }
}

/// Options as one entry, since CMake would drop the repeats among separate ones.
fn group(options: &[&str]) -> Option<String> {
    let joined = shlex::try_join(options.iter().copied())
        .ok()
        .filter(|joined| !joined.is_empty())?;
    Some(literal(&format!("SHELL:{joined}")))
}

/// Escapes text so that it stays one unchanged entry through CMake's quotes, lists and generator
/// expressions.
fn literal(text: &str) -> String {
    let quoted = text
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace(';', "\\;");
    let parts = Vec::from_iter(quoted.split("$<").map(|it| it.replace('>', "$<ANGLE-R>")));
    (parts.join("$<1:$><"))
        .replace('$', "\\$")
        .replace('@', "\\@")
}
