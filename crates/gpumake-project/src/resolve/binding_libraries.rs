//! Declares Python's headers, and the binding libraries that are installed in its environment.

use std::path::Path;

use gpumake_toolchain::Version;
use gpumake_toolchain::toolkit::RuntimeWheel;

use super::declarations::Declarations;
use super::python::{PYTHON, stable_abi};
use super::values::silence;
use super::workspace::NamedUse;
use crate::dependencies::{Found, Origin};
use crate::files::normalize;
use crate::manifest::{Located, Mistake, Text};
use crate::python::{Interpreter, Torch};
use crate::standard::Standard;
use crate::target::{FlagTable, Kind, Library, Settings, Source};

pub(super) const NAMES: [&str; 4] = [PYTHON, "nanobind", "pybind11", "torch"];

/// The oldest stable ABI that has all that nanobind calls.
const NANOBIND_STABLE_ABI: Version = Version::new(3, 12);

/// PyTorch's libraries. A build without CUDA lacks the last two.
const TORCH_LIBRARIES: [&str; 6] = [
    "c10",
    "torch",
    "torch_cpu",
    "torch_python",
    "c10_cuda",
    "torch_cuda",
];

pub(super) fn has(name: &str) -> bool {
    NAMES.contains(&name)
}

/// One installed package of Python's.
struct Package<'a> {
    name: &'a Text,
    folder: &'a Path,
    /// The path by which commands reach its headers and sources.
    link: &'a Path,
    stable_abi: Option<Located<Version>>,
}

impl Declarations<'_, '_, '_> {
    /// Declares one of [`NAMES`], unless that has been done.
    pub(super) fn binding_library(
        &mut self,
        name: &Text,
        optional: bool,
        defines: Vec<Text>,
    ) -> Result<(), Mistake> {
        let is_declared = self.targets.iter().any(|target| target.name == *name);
        if is_declared || self.missing.contains_key(name.as_str()) {
            return Ok(());
        }
        let machine = self.workspace.machine.clone();
        let declared = machine.python().and_then(|python| match python {
            Some(python) => self.in_environment(name, python).map(Some),
            None => Ok(None),
        });
        let reason = match declared {
            Ok(Some((kind, mut settings))) => {
                settings.public_defines.extend(defines);
                let python = (**name != PYTHON).then(|| name.with(PYTHON.to_owned()));
                let uses = Vec::from_iter(python.clone().map(NamedUse::public));
                self.declare(name.clone(), kind, (settings, uses)).owner = Some(name.value.clone());
                return python.map_or(Ok(()), |it| self.binding_library(&it, optional, Vec::new()));
            }
            Ok(None) => "Python modules are built only for this machine".to_owned(),
            Err(mistake) if optional && mistake.blames_machine() => {
                format!("`{name}` was not found")
            }
            Err(mistake) => return Err(mistake.or_at(name.offset)),
        };
        self.missing.insert(name.value.clone(), reason);
        Ok(())
    }

    fn in_environment(
        &mut self,
        name: &Text,
        python: &Interpreter,
    ) -> Result<(Kind, Settings), Mistake> {
        if **name == PYTHON {
            return Ok((
                Kind::Dependency(Found::default()),
                self.headers(name, python)?,
            ));
        }
        let folder = python.packages.get(name.as_str()).ok_or_else(|| {
            let executable = python.executable.display();
            Mistake::of_machine(format!("{executable} has no package `{name}`")).hint(format!(
                "install it with `pip install {name}`, and list it in `requires` of pyproject.toml"
            ))
        })?;
        // PyTorch is too large to be taken along by whatever copies the output folder.
        let linked = match name.as_str() {
            "torch" => folder.join("include"),
            _ => folder.clone(),
        };
        let package = Package {
            name,
            folder,
            link: &self.workspace.link(&format!("+{name}"), &linked),
            stable_abi: stable_abi(self.workspace.top)?,
        };
        match name.as_str() {
            "nanobind" => package.nanobind(python),
            "pybind11" => package.pybind11(),
            _ => Ok(package.torch(&self.workspace.machine.torch(python, folder)?)),
        }
    }

    fn headers(&mut self, name: &Text, python: &Interpreter) -> Result<Settings, Mistake> {
        if !python
            .includes
            .iter()
            .any(|it| it.join("Python.h").is_file())
        {
            let message = format!("{} has no Python.h", python.executable.display());
            let hint = format!("install the package python{}-dev", python.version());
            return Err(Mistake::of_machine(message).hint(hint));
        }
        let folders = ["+python", "+python-platform"].iter().zip(&python.includes);
        let stable_abi = python.stable_abi(stable_abi(self.workspace.top)?.as_deref());
        let limited_api = stable_abi.map(|Version { major, minor, .. }| {
            name.with(format!(
                "Py_LIMITED_API=0x{major:02X}{:02X}0000",
                minor.unwrap_or(0)
            ))
        });
        Ok(Settings {
            public_include: folders
                .map(|(link, it)| self.workspace.link(link, it))
                .collect(),
            public_defines: Vec::from_iter(limited_api),
            ..Settings::default()
        })
    }
}

impl Package<'_> {
    fn headers(&self, folders: &[&str], standard: u32) -> Settings {
        Settings {
            public_include: (folders.iter().map(|it| normalize(self.link.join(it)))).collect(),
            minimum_standard: Some(Standard::of(standard)),
            ..Settings::default()
        }
    }

    fn texts<const N: usize>(&self, texts: [&str; N]) -> [Text; N] {
        texts.map(|text| self.name.with(text.to_owned()))
    }

    /// nanobind comes as sources. They are compiled one by one, so that they compile in parallel.
    fn nanobind(&self, python: &Interpreter) -> Result<(Kind, Settings), Mistake> {
        if let Some(old) = self
            .stable_abi
            .as_ref()
            .filter(|it| it.value < NANOBIND_STABLE_ABI)
        {
            let message =
                format!("nanobind needs the stable ABI of {NANOBIND_STABLE_ABI} or later");
            return Err(old.mistake(message));
        }
        let list = fs_err::read_to_string(self.folder.join("src/nb_combined.cpp"));
        let list = list.map_err(Mistake::of_machine)?;
        let files = list.lines().filter_map(|line| {
            let included = line.strip_prefix('#')?.trim().strip_prefix("include \"")?;
            included.strip_suffix('"')
        });
        let files = files.filter(|file| *file != "nb_ft.cpp" || python.is_free_threaded);
        let source = |file| Source {
            path: self.name.with(self.link.join("src").join(file)),
            own: None,
        };
        let mut settings = Settings {
            sources: files.map(source).collect(),
            include: vec![self.link.join("ext/robin_map/include")],
            ..self.headers(&["include"], 17)
        };
        let flags = [
            "-fno-strict-aliasing",
            "-ffunction-sections",
            "-fdata-sections",
        ];
        settings.flags.push(FlagTable {
            defines: Vec::from_iter(self.texts(["NB_BUILD"])),
            cxx: Vec::from_iter(self.texts(flags)),
            ..FlagTable::default()
        });
        silence(&mut settings.flags, self.name);
        let library = Library {
            hidden: true,
            ..Library::archive()
        };
        Ok((Kind::Library(library), settings))
    }

    fn pybind11(&self) -> Result<(Kind, Settings), Mistake> {
        match &self.stable_abi {
            Some(asked) => Err(asked
                .mistake("pybind11 cannot keep to the stable ABI")
                .hint("remove `stable-abi`, or use nanobind")),
            None => Ok((
                Kind::Dependency(Found::default()),
                self.headers(&["include"], 11),
            )),
        }
    }

    fn torch(&self, torch: &Torch) -> (Kind, Settings) {
        let folders = ["", "torch/csrc/api/include"];
        let mut settings = self.headers(&folders, torch.standard);
        let defines = torch.defines.iter().map(|it| self.name.with(it.clone()));
        settings.public_defines.extend(defines);
        // These keep CUDA's own operators on 16-bit floats from clashing with PyTorch's.
        settings.public_defines.extend(self.texts([
            "__CUDA_NO_HALF_OPERATORS__",
            "__CUDA_NO_HALF_CONVERSIONS__",
            "__CUDA_NO_HALF2_OPERATORS__",
            "__CUDA_NO_BFLOAT16_CONVERSIONS__",
            "TORCH_API_INCLUDE_EXTENSION_H",
        ]));
        let libraries = TORCH_LIBRARIES.into_iter();
        // PyTorch's own bindings do not keep to the stable ABI.
        let libraries = libraries.filter(|it| *it != "torch_python" || self.stable_abi.is_none());
        let files = libraries.map(|name| format!("lib/lib{name}.so"));
        let files = files.filter(|file| self.folder.join(file).is_file());
        let (major, minor) = torch.version;
        let found = Found {
            run_paths: vec![self.folder.join("lib")],
            origin: Origin::Torch,
            wheels: vec![RuntimeWheel {
                // Its C++ interface changes with each release.
                requirement: format!("torch=={major}.{minor}.*"),
                folder: "torch/lib".to_owned(),
            }],
            ..Found::linked_by(files.map(|file| self.folder.join(file).display().to_string()))
        };
        (Kind::Dependency(found), settings)
    }
}
