//! Plans `compile_commands.json`. Editors parse with clang, so it has a clang command for each
//! CUDA source in place of nvcc's.

use gpumake_engine::{Command, Hasher};
use gpumake_toolchain::commands::{CompileOptions, FlagKind, HostTools};
use gpumake_toolchain::{Dialect, Language};

use super::planner::Planner;
use super::step::Work;
use super::toolset::CudaToolset;
use crate::tools::CURAND_HEADER;

/// An editor parses only the host side, and links nothing. The macro skips one of clang's headers,
/// which before clang 16 needs the texture references that CUDA 12 removed.
const EDITOR_FLAGS: [&str; 5] = [
    "-xcuda",
    "--cuda-host-only",
    "-nocudalib",
    "-Wno-unknown-cuda-version",
    "-D__CLANG_CUDA_TEXTURE_INTRINSICS_H__",
];

/// Headers that clang includes in every CUDA source, and that a toolkit may lack. Empty ones are
/// written into a folder that editors search last.
const EDITOR_HEADERS: [&str; 2] = [CURAND_HEADER, "texture_fetch_functions.h"];
const EDITOR_FOLDER: &str = "+editor";

impl Planner<'_> {
    pub(super) fn compilation_database(&mut self) {
        self.plan.first_for_editors = self.plan.steps.len();
        let mut fields = Hasher::default();
        for step in &self.plan.steps {
            if let Work::Compile { compiler, source } = &step.work {
                fields.add(compiler.digest.as_bytes());
                fields.add_list([source, step.output()]);
            }
        }
        let (layout, mut headers) = (self.inputs.layout, Vec::new());
        if self.inputs.toolset.cuda.is_some() {
            let folder = layout.generated(EDITOR_FOLDER);
            headers.extend(EDITOR_HEADERS.map(|name| self.write(folder.join(name), String::new())));
        }
        let work = Work::Database(fields.finish());
        let step = self.add(work, layout.compile_commands(), headers);
        self.plan.always.push(step);
    }

    /// The clang command for a CUDA source with these `options`. Of their flags for nvcc,
    /// it takes those that clang also knows.
    pub(super) fn editor_command(&self, cuda: &CudaToolset, options: &CompileOptions) -> Command {
        let layout = self.inputs.layout;
        let (program, to_clang) = match cuda.dialect {
            Dialect::Gcc | Dialect::Clang => ("clang++", ""),
            Dialect::Msvc => ("clang-cl", "-clang:"),
        };
        let cxx = Command::new(program, layout.root())
            .args(EDITOR_FLAGS.map(|flag| format!("{to_clang}{flag}")))
            .arg(format!("--cuda-path={}", cuda.root_for_clang.display()))
            .arg(format!(
                "{to_clang}-idirafter{}",
                layout.generated(EDITOR_FOLDER).display()
            ));
        let clang = HostTools {
            cxx,
            dialect: cuda.dialect,
            ..self.inputs.toolset.host.clone()
        };
        let is_for_preprocessor =
            |flag: &&String| matches!(flag.as_bytes(), [b'-', b'D' | b'I' | b'U', _, ..]);
        let command = clang.compile(Language::Cuda, options);
        command.args(
            options
                .flags
                .of(FlagKind::Device)
                .filter(is_for_preprocessor),
        )
    }
}
