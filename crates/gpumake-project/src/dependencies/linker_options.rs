//! Reads the options that a dependency's flags hand on to the linker.

use std::path::PathBuf;

const OPTIONS: [&str; 3] = ["-rpath", "--rpath", "-R"];

/// Each flag, together with the next if it is `-Xlinker`.
fn paired(mut flags: &[String]) -> impl Iterator<Item = &[String]> {
    std::iter::from_fn(move || {
        let hands_on = flags.first()? == "-Xlinker";
        flags.split_off(..flags.len().min(1 + usize::from(hands_on)))
    })
}

/// Spells `-Xlinker OPTION` as the one word `-Wl,OPTION`.
pub(super) fn with_joined_linker_options(flags: &[String]) -> Vec<String> {
    Vec::from_iter(paired(flags).map(|words| match words {
        [_, option] => format!("-Wl,{option}"),
        _ => words.concat(),
    }))
}

/// The other flags, and the folders of `-rpath` in any of its spellings, which a wheel must not hold.
pub(super) fn split_run_paths(flags: &[String]) -> (Vec<String>, Vec<PathBuf>) {
    let (mut kept, mut folders, mut awaits_folder) = (Vec::new(), Vec::new(), false);
    let mut is_taken = |word: &str| {
        let (option, value) = word
            .split_once('=')
            .map_or((word, None), |(it, value)| (it, Some(value)));
        let is_option = !awaits_folder && OPTIONS.contains(&option);
        let list = if awaits_folder {
            Some(word)
        } else {
            value.filter(|_| is_option)
        };
        folders.extend(list.into_iter().flat_map(std::env::split_paths));
        awaits_folder = is_option && list.is_none();
        is_option || list.is_some()
    };
    for words in paired(flags) {
        if let Some(list) = words[0].strip_prefix("-Wl,") {
            let others = Vec::from_iter(list.split(',').filter(|it| !is_taken(it)));
            kept.extend((!others.is_empty()).then(|| format!("-Wl,{}", others.join(","))));
        } else if !words.get(1).is_some_and(|it| is_taken(it)) {
            kept.extend_from_slice(words);
        }
    }
    (kept, folders)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_taken_and_the_rest_stays() {
        let line = "-L/a -Wl,-rpath,/a -Wl,-z,now,--rpath=/b,-rpath-link,/x -Wl,-R -Wl,/c \
            -Xlinker -rpath -Xlinker /d -Xlinker -O1 -la";
        let (kept, folders) = split_run_paths(&Vec::from_iter(line.split(' ').map(str::to_owned)));
        assert_eq!(
            kept.join(" "),
            "-L/a -Wl,-z,now,-rpath-link,/x -Xlinker -O1 -la"
        );
        assert_eq!(folders, ["/a", "/b", "/c", "/d"].map(PathBuf::from));
    }
}
