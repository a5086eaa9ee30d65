//! Recognises a program that failed for lack of memory.
//!
//! A compiler's messages quote the user's source, which may say anything. So a phrase counts only
//! on a line where the tool speaks for itself: one that has no source location and is no quotation.

use crate::Output;
use crate::sys::process;

/// How a message begins, after the tool's name and the severity.
const PHRASES: [&str; 6] = [
    // gcc's driver, of cc1plus.
    "Killed signal terminated program",
    // clang's driver, of its front end.
    "unable to execute command: Killed",
    // gcc's garbage collector.
    "virtual memory exhausted",
    // libiberty, in gcc and binutils.
    "out of memory allocating",
    // clang and cicc.
    "LLVM ERROR: out of memory",
    // ptxas and nvlink.
    "Memory allocation failure",
];

/// What nvcc says after the quoted name of a program that it ran.
const KILLED_UNDER_NVCC: &str = "' died due to signal 9";

pub(crate) fn ran_out_of_memory(output: &Output) -> bool {
    process::was_killed(output.status)
        || (!output.status.success() && says_so(&String::from_utf8_lossy(&output.stderr)))
}

fn says_so(messages: &str) -> bool {
    let plain = without_colours(messages);
    let following = plain.lines().skip(1).chain([""]);
    // clang before 17 does not indent a quotation, but puts a caret under it.
    (plain.lines().zip(following)).any(|(line, next)| is_report(line) && !is_caret_line(next))
}

fn is_report(line: &str) -> bool {
    let before = |phrase: &str| Some(line.split_once(phrase)?.0);
    let before_name = before(KILLED_UNDER_NVCC).and_then(|start| Some(start.split_once('\'')?.0));
    (PHRASES.into_iter().filter_map(before).chain(before_name)).any(is_tool_prefix)
}

/// Whether `prefix` is empty, or a tool and a severity, as in `g++: fatal error: `.
fn is_tool_prefix(prefix: &str) -> bool {
    let Some(prefix) = prefix.strip_suffix(": ") else {
        return prefix.is_empty();
    };
    let (tool, severity) = prefix.split_once(' ').unwrap_or((prefix, ""));
    let tool = tool.strip_suffix(':').unwrap_or(tool);
    // A source location is `file:line` or `file(line)`.
    let is_location = tool.contains([':', '(']);
    let mut words = severity.split_whitespace();
    !tool.is_empty() && !is_location && words.all(|word| ["fatal", "error"].contains(&word))
}

fn is_caret_line(line: &str) -> bool {
    line.contains('^') && line.chars().all(|character| " \t~^".contains(character))
}

/// Drops the escape sequences of `-fdiagnostics-color`, each of which ends in a letter.
fn without_colours(text: &str) -> String {
    let mut pieces = text.split("\x1b[");
    let first = pieces.next();
    let rest = pieces.filter_map(|piece| Some(piece.split_once(char::is_alphabetic)?.1));
    first.into_iter().chain(rest).collect()
}

#[cfg(test)]
mod tests {
    use super::says_so;

    #[test]
    fn each_tool_s_own_report_is_recognised() {
        for report in [
            "g++: fatal error: Killed signal terminated program cc1plus\ncompilation terminated.\n",
            "\x1b[01m\x1b[Kgcc:\x1b[m\x1b[K \x1b[01;31m\x1b[Kfatal error: \x1b[m\x1b[KKilled signal terminated program cc1\n",
            "clang++-14: error: unable to execute command: Killed\n",
            "nvcc error   : '\"$CICC_PATH/cicc\"' died due to signal 9 (Kill signal)\n",
            "virtual memory exhausted: Cannot allocate memory\n",
            "\ncc1plus: out of memory allocating 65536 bytes after a total of 8192 bytes\n",
            "LLVM ERROR: out of memory\nAllocation failed\n",
            "ptxas fatal   : Memory allocation failure\n",
        ] {
            assert!(says_so(report), "{report}");
        }
    }

    #[test]
    fn the_user_s_words_are_not() {
        for message in [
            "    2 | puts(\"ptxas fatal   : Memory allocation failure\")\n",
            "  virtual memory exhausted\n",
            "virtual memory exhausted\n^~~~~~~\n",
            "k.c:1:2: error: Memory allocation failure\n",
            "k.cu(1): error: Memory allocation failure\n",
            "k.c:1:2: error: 'x' died due to signal 9\n",
        ] {
            assert!(!says_so(message), "{message}");
        }
    }
}
