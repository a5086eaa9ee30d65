//! Finds the folders of headers in the flags of any compiler.

/// The options of gcc, clang, cl and nvcc that add a folder, and whether each searches it as `-I` does.
const OPTIONS: [(&str, bool); 8] = [
    ("-I", true),
    ("/I", true),
    ("--include-path", true),
    ("-isystem", false),
    ("-external:I", false),
    ("--system-include", false),
    ("-iquote", false),
    ("-idirafter", false),
];

/// The value of one such option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IncludeOption<'a> {
    /// Which of the flags ends with the folder.
    pub index: usize,
    /// The folder, as it is written.
    pub folder: &'a str,
    /// Whether it is searched for every header, before the system folders.
    pub is_ordinary: bool,
}

/// Those in `flags`. A folder is joined to its option, with or without nvcc's `=`, or is the next flag.
pub fn find(flags: &[impl AsRef<str>]) -> impl Iterator<Item = IncludeOption<'_>> {
    let mut flags = flags.iter().map(AsRef::as_ref).enumerate();
    std::iter::from_fn(move || {
        let (index, joined, is_ordinary) = flags.find_map(|(index, flag)| {
            (OPTIONS.iter()).find_map(|&(name, is_ordinary)| {
                Some((index, flag.strip_prefix(name)?, is_ordinary))
            })
        })?;
        let (index, folder) = match joined {
            "" => flags.next()?,
            _ => (index, joined.trim_start_matches('=')),
        };
        Some(IncludeOption {
            index,
            folder,
            is_ordinary,
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_joined_or_follows() {
        let flags = ["-Ia", "-Wall", "-isystem", "-Ib", "--include-path=c", "-I"];
        let found = find(&flags).map(|it| (it.index, it.folder, it.is_ordinary));
        assert_eq!(
            Vec::from_iter(found),
            [(0, "a", true), (3, "-Ib", false), (4, "c", true)]
        );
    }
}
