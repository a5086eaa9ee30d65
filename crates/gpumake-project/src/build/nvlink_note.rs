//! Takes this machine's folders out of the note in which nvlink records its command line.
//!
//! nvcc always names the toolkit's folders to nvlink, and no option keeps them out of the cubin.

/// Overwrites each note in `object` with spaces, from its first folder on. The fatbin must not be compressed.
pub(super) fn blank_folders(object: &mut [u8]) {
    for text in object.split_mut(|&byte| byte == 0) {
        let find = |option: &str| memchr::memmem::find(text, option.as_bytes());
        if let (Some(_), Some(folders)) = (find(" -cpu-arch "), find(" -L ")) {
            text[folders..].fill(b' ');
        }
    }
}
