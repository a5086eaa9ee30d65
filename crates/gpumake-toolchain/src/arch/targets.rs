//! The images that a build produces, and the GPUs that they run on.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Serialize, Serializer};

use super::Arch;
use crate::Version;
use crate::gpu::{Driver, Gpu};

/// One image in a fatbin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    /// Machine code.
    Machine {
        /// The GPU that it is for.
        real: Arch,
        /// The virtual architecture that it is compiled from.
        from: Arch,
    },
    /// PTX, which the driver compiles when the program starts.
    Ptx(Arch),
}

/// The targets of a build. With none, nvcc uses its own default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Archs(pub(super) BTreeSet<Target>);

impl Target {
    /// Machine code from the architecture's own virtual one.
    pub fn machine(arch: Arch) -> Self {
        Self::Machine {
            real: arch,
            from: arch,
        }
    }

    /// The architecture that the image is for.
    pub fn arch(self) -> Arch {
        match self {
            Self::Machine { real: arch, .. } | Self::Ptx(arch) => arch,
        }
    }

    /// The virtual architecture that the source is compiled for.
    pub fn virtual_arch(self) -> Arch {
        match self {
            Self::Machine { from: arch, .. } | Self::Ptx(arch) => arch,
        }
    }

    /// Whether the image is machine code.
    pub fn is_machine_code(self) -> bool {
        matches!(self, Self::Machine { .. })
    }

    /// The argument for nvcc. `-arch` would add generic PTX to `90a`, where its instructions fail.
    pub fn arg(self) -> String {
        format!("-gencode=arch=compute_{},code={self}", self.virtual_arch())
    }
}

impl Archs {
    /// Machine code from oldest to newest, then PTX likewise.
    pub fn targets(&self) -> impl DoubleEndedIterator<Item = Target> + '_ {
        self.0.iter().copied()
    }

    /// Whether the choice is left to nvcc.
    pub fn is_default(&self) -> bool {
        self.0.is_empty()
    }

    /// The arguments for a compile or a device link.
    pub fn args(&self) -> Vec<String> {
        self.targets().map(Target::arg).collect()
    }

    /// The arguments for a compile whose device link optimises: LTO IR in place of machine code.
    pub fn lto_args(&self) -> Vec<String> {
        let args = self.targets().map(|target| match target {
            Target::Machine { from, .. } => format!("-gencode=arch=compute_{from},code=lto_{from}"),
            Target::Ptx(_) => target.arg(),
        });
        args.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The targets of this build's device link, given the targets that its objects were `compiled`
    /// for.
    ///
    /// A link for `100` would label a source's code for `100a` as portable, and the driver would
    /// load it on GPUs that lack its instructions. So the more specific architecture replaces the
    /// build's. Machine code that no target of the build covers is linked for its own architecture.
    pub fn for_device_link(&self, compiled: impl IntoIterator<Item = Target>) -> Self {
        let compiled = compiled.into_iter().collect::<Self>().machine_code();
        let wanted = self.machine_code();
        let is_covered = |own: &Target| {
            wanted
                .iter()
                .any(|it| own.arch().is_supported_by(it.arch().capability))
        };
        let most_specific = |target: Target| {
            let Arch { capability, suffix } = target.arch();
            let candidates = compiled.iter().copied().filter(|candidate| {
                target.is_machine_code()
                    && candidate.arch().capability == capability
                    && candidate.arch().suffix > suffix
            });
            candidates.max().unwrap_or(target)
        };
        let further = compiled.iter().copied().filter(|own| !is_covered(own));
        self.targets().chain(further).map(most_specific).collect()
    }

    /// The one target of a `-ptx` or `-optix-ir` compile: the oldest, which every listed GPU runs.
    pub fn for_ptx(&self) -> Option<Target> {
        self.targets()
            .map(Target::virtual_arch)
            .min()
            .map(Target::Ptx)
    }

    /// The machine code alone. A `-cubin` compile takes exactly one of these.
    pub fn machine_code(&self) -> Vec<Target> {
        self.targets()
            .filter(|target| target.is_machine_code())
            .collect()
    }

    /// A warning for each GPU of `driver` on which code that `toolkit` builds would fail to load.
    pub fn problems_on(&self, driver: &Driver, toolkit: Version) -> Vec<String> {
        let problems = driver
            .gpus
            .iter()
            .filter_map(|gpu| self.problem_on(gpu, driver.version, toolkit));
        problems.collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn problem_on(&self, gpu: &Gpu, driver: Version, toolkit: Version) -> Option<String> {
        let Gpu { name, capability } = gpu;
        let (number, toolkit) = (capability.number(), toolkit.release());
        if driver.major < toolkit.major {
            return Some(format!(
                "the driver knows CUDA {driver}, and cannot run what CUDA {toolkit} builds\n\
                 hint: update the driver, or build with CUDA {}",
                driver.major
            ));
        }
        let runs = |arch: Arch| arch.machine_code_runs_on(*capability, Some(toolkit));
        if self.machine_code().into_iter().map(Target::arch).any(runs) {
            return None;
        }
        let has_ptx = |target| matches!(target, Target::Ptx(arch) if arch.ptx_runs_on(*capability));
        if !self.is_default() && !self.targets().any(has_ptx) {
            return Some(format!(
                "no code in this build ({self}) runs on the {name} (sm_{number})\n\
                 hint: add {number} to the architecture list"
            ));
        }
        (driver < toolkit).then(|| {
            format!(
                "only PTX fits the {name} (sm_{number}), and its driver (CUDA {driver}) cannot \
                 compile PTX from CUDA {toolkit}\n\
                 hint: add {number} to the architecture list, or update the driver"
            )
        })
    }

    /// For each GPU of `build`, the newest of these targets that the GPU supports. PTX is kept
    /// where `build` has PTX, unless these targets have none.
    pub(super) fn restricted_to(&self, build: &Self, toolkit: Version) -> Self {
        let allows_ptx = self.targets().any(|target| !target.is_machine_code());
        let mut kept = BTreeSet::new();
        for wanted in build.targets() {
            let gpu = wanted.arch().capability;
            let archs = self.targets().map(Target::arch);
            let Some(best) = archs.filter(|arch| arch.is_supported_by(gpu)).max() else {
                continue;
            };
            // Machine code sorts first, so this is PTX only if there is nothing else.
            let own = self.targets().find(|target| target.arch() == best);
            // Tegra GPUs share no machine code with others, so the code is built for exactly `gpu`.
            let own = own.map(|own| match own {
                Target::Machine { real, from }
                    if !real.machine_code_runs_on(gpu, Some(toolkit)) =>
                {
                    Target::Machine {
                        real: gpu.into(),
                        from,
                    }
                }
                _ => own,
            });
            let takes_ptx =
                self.0.contains(&Target::Ptx(best)) || (allows_ptx && best == wanted.arch());
            match wanted {
                Target::Ptx(_) if takes_ptx => kept.extend([Target::Ptx(best)]),
                _ => kept.extend(own),
            }
        }
        Self(kept)
    }
}

impl FromIterator<Target> for Archs {
    fn from_iter<I: IntoIterator<Item = Target>>(targets: I) -> Self {
        Self(targets.into_iter().collect())
    }
}

/// nvcc's name for the image: `sm_90` or `compute_90`.
impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Machine { real, .. } => write!(formatter, "sm_{real}"),
            Self::Ptx(arch) => write!(formatter, "compute_{arch}"),
        }
    }
}

impl Serialize for Archs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.targets().map(|target| target.to_string()))
    }
}

impl fmt::Display for Archs {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_default() {
            return formatter.write_str("nvcc's default");
        }
        let names: Vec<_> = self.targets().map(|target| target.to_string()).collect();
        formatter.write_str(&names.join(", "))
    }
}
