//! The names of C++ standards.

/// Each standard that nvcc knows, and the host compilers' names for it after `c++` or `gnu++`.
const STANDARDS: [(&str, &[&str]); 6] = [
    ("c++03", &["98", "03"]),
    ("c++11", &["11", "0x"]),
    ("c++14", &["14", "1y"]),
    ("c++17", &["17", "1z"]),
    // `latest` is MSVC's; every toolkit since CUDA 12 has C++20.
    ("c++20", &["20", "2a", "latest"]),
    ("c++23", &["23", "2b", "23preview"]),
];

/// nvcc's name for a standard. It has no GNU dialects, and no names from before publication.
pub(super) fn for_nvcc(name: &str) -> Option<&'static str> {
    let year = name
        .strip_prefix("c++")
        .or_else(|| name.strip_prefix("gnu++"))?;
    let (standard, _) = STANDARDS.iter().find(|(_, names)| names.contains(&year))?;
    Some(standard)
}
