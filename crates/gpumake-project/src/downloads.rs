//! Whether a command may download, and the fetching of dependencies under that rule.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::HashSet;
use std::path::PathBuf;

use gpumake_engine::with_causes;
use gpumake_fetch::{Checkouts, LockFile, Source};
use gpumake_toolchain::{Notice, Notify};

use crate::Project;
use crate::manifest::{Mistake, Text};

/// What to do about something that is missing and could be downloaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Policy {
    Download,
    /// Report it: the user has said `--offline`.
    Refuse,
    /// Go on as if it were there, so that the rest of the manifest can be checked or listed.
    Postpone,
}

/// The downloads of one pass over a manifest.
pub(crate) struct Downloads<'a> {
    project: &'a Project,
    checkouts: Checkouts,
    notify: Notify<'a>,
    policy: Cell<Policy>,
    has_postponed: Cell<bool>,
    lock_file: RefCell<Option<LockFile>>,
    /// The dependencies whose files were asked for.
    asked: RefCell<HashSet<String>>,
}

impl<'a> Downloads<'a> {
    pub(crate) fn new(
        project: &'a Project,
        checkouts: Checkouts,
        notify: Notify<'a>,
        policy: Policy,
    ) -> Self {
        Self {
            project,
            checkouts,
            notify,
            policy: policy.into(),
            has_postponed: false.into(),
            lock_file: None.into(),
            asked: RefCell::default(),
        }
    }

    pub(crate) fn policy(&self) -> Policy {
        self.policy.get()
    }

    pub(crate) fn set_policy(&self, policy: Policy) {
        self.policy.set(policy);
    }

    /// Notes a download that is due, and says whether the policy is to postpone it.
    pub(crate) fn postpone(&self) -> bool {
        let postpones = self.policy() == Policy::Postpone;
        self.has_postponed.set(postpones || self.has_postponed());
        postpones
    }

    pub(crate) fn has_postponed(&self) -> bool {
        self.has_postponed.get()
    }

    /// See [`Machine::fetch`](crate::machine::Machine::fetch).
    pub(crate) fn fetch(&self, name: &Text, source: &Source) -> Result<Option<PathBuf>, Mistake> {
        self.asked.borrow_mut().insert(name.value.clone());
        let mut lock_file = self.lock_file()?;
        let update = self.project.request.update.as_ref();
        let pin = match update.is_some_and(|names| names.is_empty() || names.contains(name)) {
            true => source.own_pin(),
            false => lock_file.pin(name, source),
        };
        let unusable =
            |error| Mistake::of_machine(format!("cannot use `{name}`: {error}")).at(name.offset);
        if let Some(pin) = &pin
            && let Some(folder) = self.checkouts.folder(source, pin).map_err(unusable)?
        {
            lock_file.set(name, source, pin);
            return Ok(Some(folder));
        }
        if self.postpone() {
            return Ok(None);
        }
        if self.policy() == Policy::Refuse {
            let lack = match pin {
                Some(_) => "has not been fetched".to_owned(),
                None => format!("has no pin for this source in {}", LockFile::NAME),
            };
            let message = format!("`{name}` {lack}, and this command downloads nothing");
            let hint = "run `gpumake fetch` where the network can be reached";
            return Err(Mistake::of_machine(message).at(name.offset).hint(hint));
        }
        (self.notify)(Notice::Progress(format!("Fetching {name} from {source}")));
        let (pin, folder) = self
            .checkouts
            .fetch(source, pin.as_ref(), self.project.layout.root())
            .map_err(|error| {
                let message = format!(
                    "cannot fetch `{name}` from {source}: {}",
                    with_causes(&error)
                );
                Mistake::of_machine(message).at(name.offset)
            })?;
        if let Some(old) = lock_file.pin(name, source).filter(|old| *old != pin) {
            let (old, new) = (old.as_str(), pin.as_str());
            (self.notify)(Notice::Progress(format!(
                "Updated {name} from {old:.12} to {new:.12}"
            )));
        }
        // Saved at once, so that a mistake further on does not cost this download again.
        lock_file.set(name, source, &pin);
        self.save(&mut lock_file)?;
        Ok(Some(folder))
    }

    /// Writes the lock file. With `is_complete`, no dependency was passed over, so the pins that
    /// were not asked for are of no more use.
    pub(crate) fn save_pins(&self, is_complete: bool) -> Result<(), Mistake> {
        let asked = self.asked.borrow();
        let mut to_update = self.project.request.update.iter().flatten();
        if let Some(name) = to_update.find(|name| !asked.contains(*name)) {
            let mistake = Mistake::unlocated(format!("the build fetches no dependency `{name}`"));
            return Err(mistake.suggest(name, asked.iter().map(String::as_str)));
        }
        let mut lock_file = self.lock_file()?;
        lock_file.retain(|name| !is_complete || asked.contains(name));
        self.save(&mut lock_file)
    }

    fn save(&self, lock_file: &mut LockFile) -> Result<(), Mistake> {
        if lock_file.save().map_err(Mistake::of_machine)? {
            (self.project).note_for_watch(|inputs| inputs.note_lock_file(&self.project.layout));
        }
        Ok(())
    }

    fn lock_file(&self) -> Result<RefMut<'_, LockFile>, Mistake> {
        let mut slot = self.lock_file.borrow_mut();
        let lock_file = match slot.take() {
            Some(read) => read,
            None => LockFile::of_project(self.project.layout.root()).map_err(Mistake::unlocated)?,
        };
        Ok(RefMut::map(slot, |slot| slot.insert(lock_file)))
    }
}
