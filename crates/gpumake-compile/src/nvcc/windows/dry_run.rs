//! Reads what `nvcc.exe --dryrun` prints, into the lines that nvcc has on Linux.

use std::path::{Path, PathBuf};

use crate::nvcc::dry_run::{DryRun, Line};
use crate::pass_through::{Reason, Stop};
use gpumake_toolchain::flags::windows_line;

/// nvcc runs its host compiler by this name, whatever `-ccbin` says.
pub(crate) const HOST_COMPILER: &str = "cl.exe";

/// A path as nvcc.exe spells those of its outputs.
pub(crate) fn slashed(path: &Path) -> PathBuf {
    path.to_string_lossy().replace('\\', "/").into()
}

/// Reads a dry run that kept its files in `scratch`. Whether cl's output is redirected or named by
/// `-Fo`, it becomes the value of a last `-o`.
pub(crate) fn read(text: &str, scratch: &Path) -> Result<DryRun, Stop> {
    // Other characters are in a code page that cannot be known.
    if !text.is_ascii() {
        return Err(Reason::NotText.of("the plan"));
    }
    let own = slashed(scratch).display().to_string();
    let text = text.replace(&own.replace('/', "\\"), &own);
    let mut dry_run = DryRun {
        is_for_windows: true,
        ..DryRun::default()
    };
    for line in text.lines() {
        let unknown = || Reason::UnknownPlan.of(line);
        let Some(line) = line.strip_prefix("#$ ") else {
            // Its warnings, and the name of the source, come before the first command.
            if !dry_run.lines.is_empty() {
                return Err(unknown());
            }
            dry_run.warnings += &format!("{line}\r\n");
            continue;
        };
        if !dry_run.take_remark(line) && !line.starts_with("erase ") {
            let command = command(line, &dry_run).ok_or_else(unknown)?;
            dry_run.lines.push(command);
        }
    }
    Ok(dry_run)
}

/// A command, if `cmd` would do nothing to it but nvcc's own redirection and expansion.
fn command(line: &str, dry_run: &DryRun) -> Option<Line> {
    if let Some(rest) = line.strip_prefix("\"\"%CICC_PATH%\\cicc\" ") {
        let program = format!("{}/cicc.exe", dry_run.variable("CICC_PATH")?);
        return Some(Line::Command(program, words(rest.strip_suffix('"')?)?));
    }
    let (program, rest) = line.split_once(' ')?;
    if program != HOST_COMPILER {
        let is_name = (program.chars()).all(|it| it.is_ascii_lowercase() || it == '+');
        return Some(Line::Command(format!("{program}.exe"), words(rest)?)).filter(|_| is_name);
    }
    // The output is the first word in quotes. An option such as `/std:c++17` may come before it.
    let (first, rest) = rest.split_once('"')?;
    let (output, rest) = rest.split_once("\" ").filter(|it| !it.0.contains('%'))?;
    let mut args = words(first.strip_suffix("> ").or(first.strip_suffix("-Fo"))?)?;
    args.extend(words(rest)?);
    args.extend(["-o", output].map(String::from));
    Some(Line::Command(program.to_owned(), args))
}

fn words(text: &str) -> Option<Vec<String>> {
    // To cmd, every quote opens or closes, with or without a backslash before it.
    let mut unquoted = text.split('"').step_by(2);
    let is_literal = !text.contains('%')
        && text.matches('"').count().is_multiple_of(2)
        && !unquoted.any(|part| part.contains(['^', '&', '|', '<', '>']));
    is_literal.then(|| windows_line::split(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command(words: &[&str]) -> Line {
        let args = words[1..].iter().map(|word| (*word).into());
        Line::Command(words[0].into(), args.collect())
    }

    #[test]
    fn tells_commands_from_everything_else() {
        let text = r#"nvcc warning : old
#$ CICC_PATH=C:\a b
#$ erase T:/s/k.reg.c
k.cu
#$ cl.exe > "T:/s/k.ii" -E -D "S=\"a b\"" "-IC:\i&j" "k.cu" 
#$ -- Filter Dependencies -- > k.d
#$ ""%CICC_PATH%\cicc" -ftz=0 -o "T:/s/k.ptx""
#$ cudafe++ --m64
#$ cl.exe /std:c++17 -Fo"o/k.obj" -c "T:\s\k.cpp" "#;
        let dry_run = read(&text.replace('\n', "\r\n"), Path::new("T:/s/")).unwrap();
        assert_eq!(dry_run.warnings, "nvcc warning : old\r\nk.cu\r\n");
        let definition = "S=\"a b\"";
        let expected = [
            command(&[
                "cl.exe",
                "-E",
                "-D",
                definition,
                r"-IC:\i&j",
                "k.cu",
                "-o",
                "T:/s/k.ii",
            ]),
            Line::Dependencies,
            command(&[r"C:\a b/cicc.exe", "-ftz=0", "-o", "T:/s/k.ptx"]),
            command(&["cudafe++.exe", "--m64"]),
            command(&["cl.exe", "/std:c++17", "-c", "T:/s/k.cpp", "-o", "o/k.obj"]),
        ];
        assert_eq!(dry_run.lines, expected);
    }

    #[test]
    fn refuses_whatever_cmd_would_act_on() {
        for line in [
            "#$ ptxas \"%TEMP%\"",
            "#$ ptxas k > log",
            "#$ ptxas \"a\\\"&b\\\"\"",
            "#$ ptxas \"",
            "#$ \"C:/VC/vcvars64.bat\" x",
            "#$ cl.exe -link",
            "#$ ptxas k\nstray",
        ] {
            let refusal = read(line, Path::new("T:/s/")).unwrap_err();
            assert_eq!(refusal.reason(), Reason::UnknownPlan, "{line}");
        }
    }
}
