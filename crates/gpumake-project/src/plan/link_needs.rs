//! What the objects of a link need from it: a C++ linker, a device link, the GPU's runtimes.

use gpumake_toolchain::Language;
use gpumake_toolchain::commands::DeviceCode;

use super::products::{Object, Plan};
use super::toolset::Toolset;
use crate::dependencies::{Found, Origin};
use crate::manifest::Mistake;
use crate::target::{Linkage, TargetId, Targets};

/// What the objects and static libraries of a link need of it.
pub(crate) struct LinkNeeds {
    pub(crate) has_cxx: bool,
    pub(crate) has_cuda: bool,
    /// Of its CUDA objects.
    pub(crate) device: DeviceCode,
    /// Of its HIP objects, if it has any.
    pub(crate) hip: Option<DeviceCode>,
    /// Whether the manifest chooses the CUDA runtime itself, through `uses`.
    names_runtime: bool,
    /// The runtime that one of NVIDIA's libraries on the link line needs.
    pub(crate) brought_runtime: Option<Found>,
}

impl LinkNeeds {
    pub(crate) fn of(id: TargetId, targets: &Targets, plan: &Plan) -> Self {
        let objects = linked_objects(id, targets, plan);
        let languages = || objects.iter().map(|object| object.language);
        let device = |language| {
            let objects = objects.iter().filter(|object| object.language == language);
            objects.map(|object| object.device).max()
        };
        let dependencies = || targets.dependencies(targets.linked_into(id));
        Self {
            has_cxx: languages().any(|language| language != Language::C),
            has_cuda: languages().any(|language| language == Language::Cuda),
            device: device(Language::Cuda).unwrap_or_default(),
            hip: device(Language::Hip),
            names_runtime: dependencies().any(|found| found.origin == Origin::Runtime),
            brought_runtime: dependencies().find_map(|found| found.runtime.as_deref().cloned()),
        }
    }

    /// HIP's runtime, if the link needs it.
    pub(crate) fn hip_runtime<'t>(
        &self,
        toolset: &'t Toolset,
    ) -> Result<Option<&'t Found>, Mistake> {
        let runtime = self
            .hip
            .and(toolset.hip.as_ref())
            .map(|hip| hip.runtime.as_ref());
        runtime.transpose().map_err(Mistake::clone)
    }

    /// The toolkit's runtimes that the link needs.
    pub(crate) fn runtimes<'t>(&'t self, toolset: &'t Toolset) -> Result<Vec<&'t Found>, Mistake> {
        let Some(cuda) = toolset.cuda.as_ref().filter(|_| self.has_cuda) else {
            let brought = self.brought_runtime.as_ref();
            return Ok(Vec::from_iter(brought.filter(|_| !self.names_runtime)));
        };
        let device = Some(&cuda.device_runtime).filter(|_| self.device != DeviceCode::Whole);
        let host = cuda.runtime.as_ref().filter(|_| !self.names_runtime);
        (device.into_iter().chain(host))
            .map(|found| found.as_ref().map_err(Mistake::clone))
            .collect()
    }
}

/// A target's objects, and those of the static libraries on its link line.
pub(super) fn linked_objects(id: TargetId, targets: &Targets, plan: &Plan) -> Vec<Object> {
    let linked = targets.linked_into(id).into_iter();
    let archives = linked.filter(|&other| targets[other].linkage() == Some(Linkage::Static));
    let owners = std::iter::once(id).chain(archives);
    let objects = owners.flat_map(|owner| &plan.product(owner).objects);
    objects.copied().collect()
}
