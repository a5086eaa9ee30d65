//! `cl` prints the name of each source, as does nvcc when it runs `cl`. That is no message.

use std::path::Path;

/// Removes the lines that are only the file name of `source`.
pub fn remove_echo(messages: &mut Vec<u8>, source: &Path) {
    let name = source.file_name().unwrap_or_default().as_encoded_bytes();
    let lines = messages.split_inclusive(|&byte| byte == b'\n');
    let kept = lines.filter(|line| line.trim_ascii_end() != name);
    *messages = kept.flatten().copied().collect();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_about_the_source_stays() {
        let mut messages = b"k.cu\r\nk.cu(1): warning\r\nk.cu\n".to_vec();
        remove_echo(&mut messages, "src/k.cu".as_ref());
        assert_eq!(messages, b"k.cu(1): warning\r\n");
    }
}
