//! Tells the options apart in a list of arguments for nvcc or clang.

use crate::flags::nvcc_options;

/// Whether the next argument is for another program, as after `-Xcompiler`.
pub fn hands_on(arg: &str) -> bool {
    (arg.starts_with("-X") || arg.ends_with("-options")) && !arg.contains('=')
}

/// Each argument, together with the next if that is a setting's value or another program's option.
pub(super) fn device_options(mut args: &[String]) -> impl Iterator<Item = &[String]> {
    std::iter::from_fn(move || {
        let name = args.first()?.as_str();
        // An option such as `-Werror` has a value for nvcc, and none for clang.
        let is_valued =
            nvcc_options::find(name).is_some_and(|(it, joined)| it.takes_value && joined.is_none());
        let has_value =
            hands_on(name) || (is_valued && args.get(1).is_some_and(|next| !next.starts_with('-')));
        args.split_off(..args.len().min(1 + usize::from(has_value)))
    })
}

/// Takes out each option that `is_replaced`, which gets it as one word.
pub(super) fn remove_device_options(args: &mut Vec<String>, is_replaced: impl Fn(&str) -> bool) {
    let kept = device_options(args).filter(|option| !is_replaced(&option.join("=")));
    *args = kept.flatten().cloned().collect();
}
