//! The names of the standards of C and C++.

/// The names that compilers have for standards before those are published.
const DRAFTS: [(&str, u32); 12] = [
    ("9x", 99),
    ("0x", 11),
    ("1x", 11),
    ("1y", 14),
    ("1z", 17),
    ("2a", 20),
    ("2b", 23),
    ("2x", 23),
    ("23preview", 23),
    ("2c", 26),
    ("2y", 29),
    ("latest", 29),
];

/// The last two digits of the year that a name such as `gnu++1z` or `c11` stands for.
pub fn year(name: &str) -> Option<u32> {
    let version = name.trim_start_matches(['c', 'g', 'n', 'u', '+']);
    let draft = DRAFTS.iter().find(|(draft, _)| *draft == version);
    draft.map(|(_, year)| *year).or(version.parse().ok())
}

/// nvcc's name for a standard. It has no GNU dialects, and no names from before publication.
pub(super) fn for_nvcc(name: &str) -> Option<String> {
    (name.starts_with("c++") || name.starts_with("gnu++")).then_some(())?;
    let year = match year(name)? {
        // That is MSVC's name; every toolkit since CUDA 12 has C++20.
        _ if name.ends_with("latest") => 20,
        98 => 3,
        year @ (3 | 11 | 14 | 17 | 20 | 23) => year,
        _ => return None,
    };
    Some(format!("c++{year:02}"))
}
