//! Tells the user how to get a library that is missing, in the way that the toolkit was installed.

use super::error::NO_ARCHIVES;
use super::packages::{Package, Release};
use super::{Layout, Library, Toolkit, ToolkitError};
use crate::Platform;
use crate::host::HostCompiler;

const CROSS_PACKAGES: &str = "objects and static libraries need none; to link programs or to install \
                              a library, get NVIDIA's cross packages, such as cuda-cross-sbsa";

const OTHER_SYSTEM: &str = "a toolkit has only its own system's libraries; declare the target's under \
                            [dependencies], with `header`, `library` and `prefixes`";

impl Toolkit {
    pub(super) fn missing(&self, library: Library, host: &HostCompiler) -> ToolkitError {
        let mut hint = if !host.platform().has_native_os() {
            OTHER_SYSTEM.to_owned()
        } else if host.is_native() || library.is_portable() {
            self.how_to_add(library)
        } else {
            CROSS_PACKAGES.to_owned()
        };
        if let Release::Separate { variables, .. } = library.package.release {
            hint = format!(
                "{hint}; if it is elsewhere, set {} to its prefix",
                variables[0]
            );
        }
        ToolkitError::MissingLibrary {
            root: self.root.clone(),
            library: library.name,
            triple: host.triple.clone(),
            hint,
        }
    }

    fn how_to_add(&self, library: Library) -> String {
        let (release, package) = (self.version.release(), library.package);
        match (self.layout, &package.release) {
            (Layout::Gpumake | Layout::Pip, _) if !library.is_in_wheel => NO_ARCHIVES.to_owned(),
            (Layout::Gpumake, _) => format!(
                "allow downloads, or run `gpumake toolkit install {release} --with {library}`"
            ),
            (Layout::Pip, Release::WithToolkit { extra, .. }) => {
                format!("add it with `pip install 'cuda-toolkit[{extra}]=={release}.*'`")
            }
            (Layout::Pip, Release::Separate { .. }) => {
                let requirement = package.runtime_wheel(release).requirement;
                format!("add it with `pip install '{requirement}'`")
            }
            (Layout::Conda, _) => {
                let mut names = package.conda.to_owned();
                if let Some(name) =
                    (package.conda.strip_suffix("-dev")).filter(|_| !library.is_in_wheel)
                {
                    names = format!("{names} {name}-static");
                }
                format!("add it with `conda install -c conda-forge {names} cuda-version={release}`")
            }
            _ if Platform::NATIVE != Platform::Linux => "add it with NVIDIA's installer".to_owned(),
            (Layout::Debian, Release::WithToolkit { .. }) => {
                "add it with `apt install nvidia-cuda-dev`".to_owned()
            }
            (Layout::System, Release::WithToolkit { .. }) => {
                let suffix = release.to_string().replace('.', "-");
                format!("add NVIDIA's package {}-{suffix}", package.apt)
            }
            // NCCL's package has the version of CUDA in its version, not in its name.
            _ if *package == Package::NCCL => format!("add NVIDIA's package {}", package.apt),
            _ => format!(
                "add NVIDIA's package {}-cuda-{}",
                package.apt, release.major
            ),
        }
    }
}
