//! Plans a manifest for a machine that has no compiler, and compares the steps with a snapshot.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use gpumake_engine::Command;
use gpumake_fetch::Source;
use gpumake_toolchain::commands::HostTools;
use gpumake_toolchain::{Dialect, Platform, Version};

use super::{BuildStep, Generators, Inputs, Plan, Purpose, Toolset, Work};
use crate::cuda_compiler::CudaCompiler;
use crate::dependencies::{Found, Search};
use crate::layout::Layout;
use crate::machine::Machine;
use crate::manifest::{Manifest, ManifestFiles, Mistake, Text};
use crate::python::{Interpreter, Torch};
use crate::resolve::resolve;
use crate::scope::Names;

const MANIFEST: &str = r#"
project = { name = "blas", version = "1.2.0", cxx-standard = 17 }
lists.routines = ["axpy", "dot"]
dependencies.cblas = { pkg-config = "cblas", defines = ["HAVE_CBLAS"] }
embed = [{ name = "kernels", sources = ["axpy.cl"], format = "source" }]
generate = [{ name = "tables", command = ["python3", "tables.py", "${out}"], outputs = ["tables.c"] }]

[[library]]
name = "blas"
kind = "shared"
sources = ["${routines}.cpp", { path = "dot.cpp", defines = ["WIDE"] }]
export-macro = "BLAS_API"
uses = ["kernels", "tables"]
when = [{ if = "compiler == 'gcc' && compiler-version >= 6", cxx-flags = ["-Wall"] }]

[[test]]
name = "test_${bits}"
for-each = { bits = [32, 64] }
sources = ["test.c"]
defines = ["BITS=${bits}"]
uses = ["blas", "cblas"]
"#;

struct FakeMachine;

impl Machine for FakeMachine {
    fn variable(&self, _: &str) -> Option<std::ffi::OsString> {
        None
    }

    fn inline_options_files(&self, _: &[String]) -> Option<Vec<String>> {
        None
    }

    fn platform(&self) -> Platform {
        Platform::Linux
    }

    fn compiler(&self) -> Result<(Dialect, Version), Mistake> {
        Ok((Dialect::Gcc, Version::new(12, 2)))
    }

    fn cuda_version(&self) -> Result<Option<Version>, Mistake> {
        Ok(None)
    }

    fn cuda_compiler(&self) -> CudaCompiler {
        CudaCompiler::Nvcc
    }

    fn hip_version(&self) -> Option<Version> {
        None
    }

    fn find(&self, _: &Search) -> Result<Option<Found>, Mistake> {
        Ok(Some(Found::by_flags(&["-I/opt/cblas"], &["-lcblas"])))
    }

    fn fetch(&self, _: &Text, _: &Source) -> Result<Option<PathBuf>, Mistake> {
        Ok(None)
    }

    fn manifest(&self, _: &Path) -> Result<Manifest, Mistake> {
        unreachable!("nothing is fetched")
    }

    fn python(&self) -> Result<Option<&Interpreter>, Mistake> {
        Ok(None)
    }

    fn torch(&self, _: &Interpreter, _: &Path) -> Result<Torch, Mistake> {
        unreachable!("there is no Python")
    }
}

fn plan(root: &Path) -> Result<Plan, Mistake> {
    let manifest = Manifest::parse(&ManifestFiles::default().add("gpumake.toml", MANIFEST))?;
    let layout = Layout::new(root, &root.join("out"), None, "release");
    let mut names = Names::new(
        &manifest,
        "release",
        Path::new("."),
        &[],
        Rc::new(FakeMachine),
    )?;
    let (targets, profile) = resolve(
        &manifest,
        &layout,
        "release",
        &mut names,
        Rc::new(FakeMachine),
    )?;
    let command = |program: &str| Command::new(program, root);
    let toolset = Toolset {
        host: HostTools {
            platform: Platform::Linux,
            processor: "x86_64".into(),
            dialect: Dialect::Gcc,
            linker: None,
            c: command("cc"),
            cxx: command("c++"),
            archiver: command("ar"),
        },
        c_flags: Vec::new(),
        cxx_flags: Vec::new(),
        link_flags: Vec::new(),
        library_folders: Vec::new(),
        library_path: Vec::new(),
        include_path: Vec::new(),
        generators: [(
            ("python3".into(), "".into()),
            crate::tools::GeneratorProgram::binary("python3".into()),
        )]
        .into(),
        cuda: None,
        hip: None,
        cuda_compiler: CudaCompiler::Nvcc,
    };
    super::plan(
        Inputs {
            project: &manifest.project.name,
            targets: &targets,
            profile: &profile,
            toolset: &toolset,
            layout: &layout,
            purpose: Purpose::InPlace,
        },
        Generators::default(),
    )
}

fn describe((number, step): (usize, &BuildStep)) -> String {
    let after: Vec<_> = step.after.iter().map(|earlier| earlier.0).collect();
    let work = match (step.command(), &step.work) {
        (Some(command), _) => command.to_string(),
        (None, Work::Copy(from) | Work::Inline { source: from, .. }) => {
            format!("from {}", from.display())
        }
        (None, _) => "written".to_owned(),
    };
    format!("{number}: {:?} after {after:?}\n    {work}\n", step.outputs)
        .replace("out/release/", "")
}

#[test]
fn a_library_with_generated_parts_and_tests() {
    let root = tempfile::tempdir().unwrap();
    for file in ["axpy.cl", "axpy.cpp", "dot.cpp", "test.c", "tables.py"] {
        std::fs::write(root.path().join(file), "").unwrap();
    }
    let steps = plan(root.path()).unwrap().steps;
    insta::assert_snapshot!(String::from_iter(steps.iter().enumerate().map(describe)));
}
