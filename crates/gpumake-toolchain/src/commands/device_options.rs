//! Tells the options apart in a list of arguments for nvcc or clang.

const VALUED: [&str; 7] = [
    "std",
    "O",
    "optimize",
    "ftz",
    "fmad",
    "prec-div",
    "prec-sqrt",
];

/// Each argument, together with the next if that is a setting's value or another program's option.
pub(super) fn device_options(mut args: &[String]) -> impl Iterator<Item = &[String]> {
    std::iter::from_fn(move || {
        let name = args.first()?.as_str();
        let passes_on =
            (name.starts_with("-X") || name.ends_with("-options")) && !name.contains('=');
        let has_value =
            passes_on || (name.starts_with('-') && VALUED.contains(&name.trim_start_matches('-')));
        args.split_off(..args.len().min(1 + usize::from(has_value)))
    })
}

/// Takes out each option that `is_replaced`, which gets it as one word.
pub(super) fn remove_device_options(args: &mut Vec<String>, is_replaced: impl Fn(&str) -> bool) {
    let kept = device_options(args).filter(|option| !is_replaced(&option.join("=")));
    *args = kept.flatten().cloned().collect();
}

/// The flags that one of nvcc's options gives the host compiler.
pub(super) fn for_host(option: &str) -> Option<impl Iterator<Item = &str> + Clone> {
    let list = option
        .strip_prefix("-Xcompiler=")
        .or(option.strip_prefix("--compiler-options="))?;
    Some(list.split([',', ' ']))
}
