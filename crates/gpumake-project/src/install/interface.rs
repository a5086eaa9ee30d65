//! What the user of an installed library must compile and link with.

use crate::Configured;
use crate::dependencies::{Found, Origin};
use crate::manifest::{Mistake, Text};
use crate::plan::{LinkNeeds, Reach, unlinked_flags};
use crate::target::{Kind, Linkage, TargetId};

/// What a C program needs in order to link C++ code.
const CXX_RUNTIME: [&str; 2] = ["-lstdc++", "-lm"];

/// One installed library, as its users see it.
pub(super) struct Interface {
    pub(super) name: String,
    pub(super) is_shared: bool,
    /// Its file and then its links, or nothing for a library of headers.
    pub(super) files: Vec<String>,
    pub(super) has_headers: bool,
    pub(super) defines: Vec<String>,
    /// Libraries from outside whose headers its own include.
    pub(super) included: Vec<Found>,
    /// The archive that follows it for users without a device link, if it needs one.
    pub(super) device_linked: Option<String>,
    /// The project's other libraries to link after it, in order, each with such an archive.
    pub(super) libraries: Vec<(String, Option<String>)>,
    /// All else to link after those, in order.
    pub(super) linked: Vec<Found>,
}

impl Configured<'_> {
    pub(super) fn interface(&self, id: TargetId) -> Result<Interface, Mistake> {
        let (targets, reach) = (&self.targets, Reach(&self.targets));
        let public: Vec<TargetId> = std::iter::once(id).chain(reach.public(id)).collect();
        let linked = reach.linked_after(id);
        let defines = public
            .iter()
            .flat_map(|&other| &targets[other].settings.public_defines);
        let libraries = linked
            .iter()
            .filter(|&&other| !self.file_names(other).is_empty());
        Ok(Interface {
            name: targets[id].name.value.clone(),
            is_shared: targets[id].linkage() == Some(Linkage::Shared),
            files: self.file_names(id),
            has_headers: self.header_files(id).next().is_some(),
            defines: defines.map(|define| define.value.clone()).collect(),
            included: public
                .iter()
                .filter_map(|&other| self.exported(other))
                .collect(),
            device_linked: self.device_linked_name(id),
            libraries: libraries
                .map(|&other| {
                    (
                        targets[other].name.value.clone(),
                        self.device_linked_name(other),
                    )
                })
                .collect(),
            linked: self.linked_from_outside(id, &linked)?,
        })
    }

    fn linked_from_outside(
        &self,
        id: TargetId,
        linked: &[TargetId],
    ) -> Result<Vec<Found>, Mistake> {
        let owners = || std::iter::once(id).chain(linked.iter().copied());
        let flags = self.passed_link_flags(id).into_iter();
        let mut all = vec![Found {
            link_flags: flags.map(|flag| flag.value.clone()).collect(),
            ..Found::default()
        }];
        all.extend(linked.iter().filter_map(|&other| self.exported(other)));

        let archives =
            owners().filter(|&owner| self.targets[owner].linkage() == Some(Linkage::Static));
        let needs: Vec<_> = archives
            .map(|archive| LinkNeeds::of(archive, &self.targets, &self.plan))
            .collect();
        if let Some(most) = needs
            .iter()
            .max_by_key(|needs| (needs.has_cuda, needs.device))
        {
            all.extend(most.runtimes(&self.toolset)?.into_iter().cloned());
        }
        all.extend(
            needs
                .iter()
                .any(|needs| needs.has_cxx)
                .then(|| Found::by_flags(&[], &CXX_RUNTIME)),
        );
        Ok(all)
    }

    /// The `link-flags` that a library and those after it leave to its users.
    pub(super) fn passed_link_flags(&self, id: TargetId) -> Vec<&Text> {
        let owners = std::iter::once(id).chain(Reach(&self.targets).linked_after(id));
        unlinked_flags(&self.targets, owners).collect()
    }

    /// A dependency as users link it: they have a driver, or a stub of their own.
    fn exported(&self, id: TargetId) -> Option<Found> {
        match &self.targets[id].kind {
            Kind::Dependency(found) if found.origin == Origin::DriverStub => Some(Found {
                link_flags: vec!["-lcuda".to_owned()],
                ..found.clone()
            }),
            Kind::Dependency(found) => Some(found.clone()),
            _ => None,
        }
    }
}
