//! Turns a list into targets, given what the toolkit supports and the GPUs in this machine.

use std::collections::BTreeSet;

use super::entry::{Code, Entry};
use super::families::{self, Family};
use super::{Arch, ArchError, ArchList, Archs, Capability, Suffix, Target};
use crate::gpu::{Driver, Gpu};
use crate::toolkit::Toolkit;
use crate::{Environment, Notice, Notify, Version};

/// What `auto` builds for without a GPU: the oldest that CUDA 11, 12 and 13 all have.
const FALLBACK: Capability = Capability::new(7, 5);

impl ArchList {
    /// The targets that this list means for `toolkit`. Only `auto` loads the driver.
    pub fn resolve(
        &self,
        toolkit: &Toolkit,
        environment: &Environment,
        notify: Notify<'_>,
    ) -> Result<Archs, ArchError> {
        if !self.serves_nvidia() {
            return Err(ArchError::OnlyAmd(self.variable));
        }
        let resolver = Resolver::new(self, toolkit, environment, notify)?;
        resolver.checked(resolver.expand(&self.entries)?)
    }

    /// The part of a source file's own list that runs on the GPUs of `build`, or `None` if no part
    /// does.
    ///
    /// The toolkit need not support the entries that are left out.
    pub fn intersect(
        &self,
        build: &Archs,
        toolkit: &Toolkit,
        environment: &Environment,
        notify: Notify<'_>,
    ) -> Result<Option<Archs>, ArchError> {
        if !self.serves_nvidia() {
            return Ok(None);
        }
        let resolver = Resolver::new(self, toolkit, environment, notify)?;
        let own = resolver.expand(&self.entries)?;
        if own.is_default() || build.is_default() {
            return resolver.checked(own).map(Some);
        }
        let shared = resolver.checked(own.restricted_to(build, resolver.version))?;
        Ok((!shared.is_default()).then_some(shared))
    }
}

struct Resolver<'a> {
    version: Version,
    supported: &'a BTreeSet<Arch>,
    variable: Option<&'static str>,
    environment: &'a Environment<'a>,
    notify: Notify<'a>,
}

impl<'a> Resolver<'a> {
    fn new(
        list: &ArchList,
        toolkit: &'a Toolkit,
        environment: &'a Environment<'a>,
        notify: Notify<'a>,
    ) -> Result<Self, ArchError> {
        Ok(Self {
            version: toolkit.version().release(),
            supported: toolkit.archs(environment)?,
            variable: list.variable,
            environment,
            notify,
        })
    }

    fn expand(&self, entries: &[Entry]) -> Result<Archs, ArchError> {
        let mut targets = BTreeSet::new();
        let mut singles = Vec::new();
        for &entry in entries {
            match entry {
                Entry::One(arch, code) => singles.push((arch, code)),
                Entry::Derived {
                    real,
                    from,
                    with_ptx,
                } => {
                    targets.insert(Target::Machine { real, from });
                    targets.extend(with_ptx.then_some(Target::Ptx(from)));
                }
                Entry::Family(family, code) => singles.extend(self.members(family, code)?),
                Entry::Detected(suffix) => singles.extend(self.detected(suffix)?),
                Entry::All => singles.extend(self.with_newest_major_ptx(self.generic().collect())),
                Entry::AllMajor => singles.extend(self.with_newest_major_ptx(self.majors())),
            }
        }
        for &(arch, code) in &singles {
            targets.extend((code != Code::Ptx).then_some(Target::machine(arch)));
            targets.extend(matches!(code, Code::Ptx | Code::Both).then_some(Target::Ptx(arch)));
        }
        let portable = singles
            .iter()
            .filter(|&&(arch, code)| arch.suffix == Suffix::None && code != Code::Machine);
        targets.extend(portable.map(|&(arch, _)| Target::Ptx(arch)).max());
        Ok(Archs(targets))
    }

    fn checked(&self, archs: Archs) -> Result<Archs, ArchError> {
        let mut named = (archs.0.iter()).flat_map(|target| [target.arch(), target.virtual_arch()]);
        if let Some(arch) = named.find(|arch| !self.supported.contains(arch)) {
            return Err(self.unsupported(format!("sm_{arch}"), arch));
        }
        let real: Vec<_> = archs.machine_code().into_iter().map(Target::arch).collect();
        let families = real.iter().filter(|arch| arch.suffix == Suffix::Family);
        match families
            .map(|arch| arch.capability.into())
            .find(|generic| real.contains(generic))
        {
            Some(generic) => Err(ArchError::FamilyClash(generic)),
            None => Ok(archs),
        }
    }

    /// The toolkit's architectures without a suffix, oldest first.
    fn generic(&self) -> impl DoubleEndedIterator<Item = Arch> {
        self.supported
            .iter()
            .copied()
            .filter(|arch| arch.suffix == Suffix::None)
    }

    /// The oldest architecture of each generation.
    fn majors(&self) -> Vec<Arch> {
        let mut majors: Vec<_> = self.generic().collect();
        majors.dedup_by_key(|arch| arch.capability.major);
        majors
    }

    fn with_newest_major_ptx(&self, archs: Vec<Arch>) -> impl Iterator<Item = (Arch, Code)> {
        let ptx = self.majors().pop().map(|arch| (arch, Code::Ptx));
        archs
            .into_iter()
            .map(|arch| (arch, Code::Machine))
            .chain(ptx)
    }

    fn members(&self, family: Family, code: Code) -> Result<Vec<(Arch, Code)>, ArchError> {
        let (present, absent): (Vec<_>, Vec<_>) = family
            .members()
            .partition(|arch| self.supported.contains(arch));
        match absent.first() {
            Some(&arch) if present.is_empty() => {
                Err(self.unsupported(family.name.to_owned(), arch))
            }
            _ => Ok(present.into_iter().map(|arch| (arch, code)).collect()),
        }
    }

    fn detected(&self, suffix: Suffix) -> Result<Vec<(Arch, Code)>, ArchError> {
        let mut gpus = match Driver::probe(self.environment) {
            Ok(driver) if driver.gpus.is_empty() => return Ok(self.fallback("no GPU is visible")),
            Ok(driver) => driver.gpus,
            Err(error) => return Ok(self.fallback(&error.to_string())),
        };
        gpus.sort_by_key(|gpu| gpu.capability);
        gpus.dedup_by_key(|gpu| gpu.capability);
        let (mut served, mut refused) = (Vec::new(), Vec::new());
        for gpu in &gpus {
            match self.best_for(gpu, suffix) {
                Ok(choice) => served.push(choice),
                Err(error) => refused.push(error),
            }
        }
        if served.is_empty() {
            return Err(refused.swap_remove(0));
        }
        // An old card that only drives a screen must not stop a build for the others.
        refused
            .iter()
            .for_each(|error| self.warn(error.to_string()));
        Ok(served)
    }

    fn best_for(&self, gpu: &Gpu, suffix: Suffix) -> Result<(Arch, Code), ArchError> {
        let (name, capability) = (&gpu.name, gpu.capability);
        let generic = Arch::from(capability);
        let mut exact = [Arch { capability, suffix }, generic].into_iter();
        if let Some(arch) = exact.find(|arch| self.supported.contains(arch)) {
            return Ok((arch, Code::Unstated));
        }
        let wanted = format!("the {name} (sm_{generic})");
        let Some(best) = self.generic().rfind(|arch| arch.capability < capability) else {
            return Err(self.unsupported(wanted, generic));
        };
        self.warn(format!(
            "{wanted} is newer than CUDA {}, so this build is for sm_{best} with PTX\nhint: {}",
            self.version,
            self.toolkit_hint(generic)
        ));
        Ok((best, Code::Both))
    }

    fn fallback(&self, reason: &str) -> Vec<(Arch, Code)> {
        let arch = self.generic().find(|arch| arch.capability >= FALLBACK);
        let arch = arch.unwrap_or(FALLBACK.into());
        self.warn(format!(
            "{reason}, so `auto` builds for sm_{arch}, with PTX for later GPUs\n\
             hint: name the GPUs to build for, as in GPUMAKE_ARCHS=80,90"
        ));
        vec![(arch, Code::Both)]
    }

    fn unsupported(&self, wanted: String, arch: Arch) -> ArchError {
        let ends = [self.generic().next(), self.generic().next_back()];
        let ends = Vec::from_iter(ends.iter().flatten().map(|arch| format!("sm_{arch}")));
        let range = ends.join(" to ");
        ArchError::Unsupported {
            toolkit: self.version,
            wanted,
            variable: self.variable,
            hint: format!("it supports {range}; {}", self.toolkit_hint(arch)),
        }
    }

    fn toolkit_hint(&self, arch: Arch) -> String {
        let newest = self.generic().next_back().unwrap_or(arch);
        families::toolkit_hint(arch, self.version, newest.capability)
    }

    fn warn(&self, message: String) {
        (self.notify)(Notice::Warning(message));
    }
}
