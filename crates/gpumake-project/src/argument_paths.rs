//! Finds the paths that a command's arguments may name. They are bytes, as file names are.

/// The system opens no longer path. Without this limit, the tails of a long list would take quadratic time.
const LONGEST_PATH: usize = if cfg!(windows) { 32_767 } else { 4096 };

/// Every path that an argument could name: itself, or a part as in `--script=a`, `-Wl,a,b` and `@a`.
pub(crate) fn paths_in(arg: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_separator = |byte: &u8| b",=@".contains(byte);
    let first = arg.len().saturating_sub(LONGEST_PATH).max(1);
    let starts = (first..arg.len()).filter(move |&start| is_separator(&arg[start - 1]));
    let tails = std::iter::once(0).chain(starts).map(|start| &arg[start..]);
    // The last part is among the tails.
    tails.chain(arg.rsplit(is_separator).skip(1))
}

/// [`paths_in`] an argument that is text.
pub(crate) fn paths_in_text(arg: &str) -> impl Iterator<Item = &str> {
    paths_in(arg.as_bytes()).filter_map(|path| str::from_utf8(path).ok())
}

/// The values of a linker flag in any spelling: `-Ldir`, `-L dir`, `-Wl,-L,dir` or `--flag=value`.
pub(crate) fn values<'a>(args: &'a [impl AsRef<[u8]>], flag: &str) -> Vec<&'a [u8]> {
    let unwrap = |arg: &'a [u8]| match arg.strip_prefix(b"-Wl,") {
        Some(list) => list.split(|&byte| byte == b',').collect(),
        None => vec![arg],
    };
    let words = args.iter().map(AsRef::as_ref).flat_map(unwrap);
    let mut words = words.filter(|word| *word != b"-Xlinker");
    let is_long = flag.len() > "-L".len();
    let mut values = Vec::new();
    while let Some(word) = words.next() {
        match word.strip_prefix(flag.as_bytes()) {
            Some([]) => values.extend(words.next()),
            Some(joined) if is_long => values.extend(joined.strip_prefix(b"=")),
            joined => values.extend(joined),
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_gives_each_member_and_no_tail_that_is_too_long_for_a_path() {
        let list = format!("--data={}last,with=marks", "a,".repeat(LONGEST_PATH));
        let paths = Vec::from_iter(paths_in_text(&list).skip(1));
        assert_eq!(paths.iter().filter(|it| **it == "a").count(), LONGEST_PATH);
        assert!(paths.contains(&"last,with=marks") && paths.contains(&"marks"));
        assert!(paths.iter().all(|it| it.len() <= LONGEST_PATH));
    }
}
