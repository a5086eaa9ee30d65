//! Demangles kernels' symbols to names that stay the same from one build to the next.
//!
//! nvcc keeps the private names of different files apart with a module id, which holds hashes of
//! the source's path and contents. It appears in three forms:
//!
//! | form | for |
//! |---|---|
//! | `_GLOBAL__N__<id>` | an anonymous namespace |
//! | `_INTERNAL_<id>` | a namespace around static names |
//! | `__nv_static_<length>__<id>_<symbol>` | a static kernel in relocatable code |
//!
//! For such a kernel, clang appends a hash of the source's path and the compiler's arguments.

use std::fmt;

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

/// Libraries of templates nest deeper than the demangler's default allows.
const NESTING_LIMIT: u32 = 256;

/// Back-references let a short symbol stand for a name of any length.
const LENGTH_LIMIT: usize = 64 * 1024;

/// What clang puts before its hash: for HIP, and for CUDA, since PTX allows no dot in a name.
const CLANG_MARKERS: [&str; 2] = [".intern.", "__intern__"];

/// The C++ name with its parameters, free of module ids; the symbol itself if it is not mangled.
pub fn demangle(symbol: &str) -> String {
    let stable = without_module_id(symbol);
    let parsing = ParseOptions::default().recursion_limit(NESTING_LIMIT);
    let printing = DemangleOptions::new()
        .no_return_type()
        .recursion_limit(NESTING_LIMIT);
    // The demangler also takes a bare type: it would turn a kernel named `f` into `float`.
    let name = Some(&stable)
        .filter(|stable| stable.starts_with("_Z"))
        .and_then(|stable| Symbol::new_with_options(stable.as_str(), &parsing).ok())
        .and_then(|parsed| {
            let mut name = BoundedString(String::new());
            parsed.structured_demangle(&mut name, &printing).ok()?;
            Some(name.0)
        });
    name.unwrap_or(stable)
}

/// Text that refuses to grow past [`LENGTH_LIMIT`].
struct BoundedString(String);

impl fmt::Write for BoundedString {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > LENGTH_LIMIT {
            return Err(fmt::Error);
        }
        self.0.push_str(text);
        Ok(())
    }
}

/// The symbol that a kernel would have in every folder, and after any edit to its file.
fn without_module_id(symbol: &str) -> String {
    let symbol = without_static_prefix(symbol).unwrap_or(symbol);
    let symbol = without_clang_suffix(symbol).unwrap_or(symbol);
    let symbol = replace_identifiers(symbol, "_GLOBAL__N_", "12_GLOBAL__N_1");
    replace_identifiers(&symbol, "_INTERNAL_", "9_INTERNAL")
}

fn without_static_prefix(symbol: &str) -> Option<&str> {
    let (length, rest) = symbol.strip_prefix("__nv_static_")?.split_once('_')?;
    let own = rest.get(length.parse().ok()?..)?.strip_prefix('_');
    own.filter(|own| !own.is_empty())
}

fn without_clang_suffix(symbol: &str) -> Option<&str> {
    let marked = symbol.trim_end_matches(|it: char| it.is_ascii_hexdigit());
    let own = CLANG_MARKERS.iter().find_map(|it| marked.strip_suffix(it));
    own.filter(|own| !own.is_empty())
}

/// Replaces each identifier, with the length before it, that starts with `marker`.
fn replace_identifiers(symbol: &str, marker: &str, replacement: &str) -> String {
    let mut result = String::new();
    let mut rest = symbol;
    while let Some(start) = rest.find(marker) {
        let (before, identifier) = rest.split_at(start);
        // The name before may end in digits too, so the length is the longest number that fits.
        let digits = before
            .trim_end_matches(|it: char| it.is_ascii_digit())
            .len();
        let split = (digits.max(start.saturating_sub(3))..start).find_map(|from| {
            let length = before[from..]
                .parse()
                .ok()
                .filter(|&it| it >= marker.len())?;
            Some((&before[..from], identifier.get(length..)?))
        });
        if let Some((kept, after)) = split {
            result.extend([kept, replacement]);
            rest = after;
        } else {
            result.extend([before, marker]);
            rest = &identifier[marker.len()..];
        }
    }
    result + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_read_as_in_the_source() {
        for (symbol, name) in [
            ("f", "f"),
            ("__nv_static_2_id_", "__nv_static_2_id_"),
            ("_Z4tileILi1024EEvPf", "tile<1024>(float*)"),
            (
                "_ZN33_GLOBAL__N__e6369cb1_4_k_cu_plain4anonEPd",
                "(anonymous namespace)::anon(double*)",
            ),
            (
                "_ZN2v133_GLOBAL__N__e6369cb1_4_k_cu_plain4anonEPd",
                "v1::(anonymous namespace)::anon(double*)",
            ),
            (
                "__nv_static_22__e6369cb1_4_k_cu_plain__Z4statPii",
                "stat(int*, int)",
            ),
        ] {
            assert_eq!(demangle(symbol), name);
        }
    }

    #[test]
    fn a_name_that_doubles_at_each_parameter_stays_mangled() {
        let doubling = |steps| {
            let previous = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY".chars().take(steps);
            let pairs = previous.map(|it| format!("S_IS{it}_S{it}_E"));
            format!("_Z1f1PIiiE{}", String::from_iter(pairs))
        };
        assert_eq!(
            demangle(&doubling(1)),
            "f(P<int, int>, P<P<int, int>, P<int, int> >)"
        );
        assert_eq!(demangle(&doubling(35)), doubling(35));
    }

    proptest::proptest! {
        #[test]
        fn any_text_is_safe_to_demangle(
            symbol in "(_Z|__nv_static_)?([0-9]{1,3}|_GLOBAL__N_|_INTERNAL_|[NEI_aé]){0,12}",
        ) {
            proptest::prop_assert_eq!(demangle(&symbol).is_empty(), symbol.is_empty());
        }
    }
}
