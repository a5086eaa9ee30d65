//! Checks whether the observations of a stored result still hold.

use std::collections::HashSet;
use std::path::Path;

use super::copies::{Copies, first_regrouped};
use super::links;
use super::observations::Observations;
use super::path::{restamp, touched};
use crate::{Cache, Cause, Moment, parallel};

/// If this many files had to be hashed only to be found unchanged, a result is stored again with
/// their new stamps.
pub(crate) const WORTH_RESTAMPING: usize = 32;

/// Checking observations is most of the time of a cache hit, and a large source has thousands.
const PATHS_PER_THREAD: usize = 1500;
const MAX_THREADS: usize = 4;

impl Observations {
    /// If they all still hold, updates their stamps. Returns the work that the new stamps save the
    /// next check, counted in files to hash.
    pub fn renew(&mut self, cache: &Cache) -> Option<usize> {
        let share = self.paths.len().div_ceil(MAX_THREADS).max(PATHS_PER_THREAD);
        let parts = parallel::map(self.paths.chunks(share), MAX_THREADS, |it| {
            touched(it, cache)
        });
        let parts = parts.into_iter().collect::<Option<Vec<_>>>()?;
        let mut saved = parts.iter().map(Vec::len).sum();
        if saved > 0 {
            self.relinked().is_none().then_some(())?;
            let groups = Vec::from_iter(Copies::among(&self.paths));
            for (part, states) in self.paths.chunks_mut(share).zip(parts) {
                restamp(part, states);
            }
            for copies in groups {
                copies.regrouped(&self.paths).is_none().then_some(())?;
                copies.keep_stamps_together(&mut self.paths);
            }
        }
        for search in &mut self.searches {
            saved += search.renew().ok()?;
        }
        for load in &mut self.loads {
            saved += WORTH_RESTAMPING * usize::from(load.renew(cache).ok()?);
        }
        Some(saved)
    }

    /// A path whose links now make it another's twin, or give it a shorter real path, or no longer do.
    fn relinked(&self) -> Option<&Path> {
        let folders = self.iter().filter_map(|seen| {
            let (path, earlier) = (seen.path(), seen.destination()?);
            let present = earlier.again(path).map(|it| it.identity);
            Some((path, earlier.identity, present))
        });
        let shortened = HashSet::<&Path>::from_iter(self.shortened.iter().map(|it| it.0.as_ref()));
        let is_renamed = |file: &&Path| links::is_shortening_link(file) != shortened.contains(file);
        first_regrouped(folders).or_else(|| self.files().find(is_renamed))
    }

    /// Fails if anything has been touched since it was observed, even if it is now as it was.
    pub fn check_untouched(&mut self) -> Result<(), String> {
        let touched = self.paths.iter().find(|seen| !seen.holds_by_stamp());
        let touched = touched.map(|seen| seen.path().to_owned()).or_else(|| {
            let cause = self.searches.iter_mut().find_map(|it| it.renew().err())?;
            cause.path().map(Into::into)
        });
        touched.map_or(Ok(()), |it| {
            Err(format!("{} changed during the compile", it.display()))
        })
    }

    /// Every observation that no longer holds.
    pub(crate) fn changes(mut self, cache: &Cache) -> Vec<Cause> {
        let now = Moment::now();
        let paths = self.paths.iter().map(|seen| seen.renewed(cache, now).err());
        let searches = self.searches.iter_mut().map(|search| search.renew().err());
        let loads = self.loads.iter_mut().map(|load| load.renew(cache).err());
        let mut causes = Vec::from_iter(paths.chain(searches).chain(loads).flatten());
        if causes.is_empty() {
            let copies = Copies::among(&self.paths);
            let regrouped = copies.filter_map(|it| it.regrouped(&self.paths));
            causes.extend(
                regrouped
                    .chain(self.relinked())
                    .map(|path| Cause::FileChanged { path: path.into() }),
            );
        }
        causes
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Observer;

    #[test]
    fn a_change_is_seen_on_whichever_thread_checks_it() {
        let [folder, cache] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let cache = Cache::new(cache.path());
        let name = |number: usize| {
            folder
                .path()
                .join(format!("{}/{number:04}.h", number / 1000))
        };
        let paths = Vec::from_iter((0..PATHS_PER_THREAD * 3).map(name));
        for path in &paths {
            fs_err::create_dir_all(path.parent().unwrap()).unwrap();
            fs_err::write(path, "old").unwrap();
        }
        let mut observer = Observer::start(&cache);
        paths.iter().for_each(|path| observer.read(path));
        let mut observations = observer.finish().unwrap();
        assert_eq!(observations.renew(&cache), Some(0));

        for path in paths.iter().step_by(PATHS_PER_THREAD - 1) {
            fs_err::write(path, "new").unwrap();
            assert_eq!(observations.renew(&cache), None);
            fs_err::write(path, "old").unwrap();
            Moment::after_all_writes();
            assert_eq!(observations.renew(&cache), Some(1));
        }
    }
}
