//! What all the jobs of one process share.

use std::num::NonZeroUsize;

use crate::budget::{Budget, Request, Share};
use crate::remote::{Remote, RemoteExecutor};
use crate::{Cache, CacheFolder, Config, WriteProblem};

/// The cache and the budget. Make one for a process, and share it between threads.
pub struct Engine {
    config: Config,
    cache: Cache,
    budget: Budget,
    executor: Option<Box<dyn RemoteExecutor>>,
    pub(crate) build: Option<String>,
}

impl Engine {
    /// An engine that joins the jobserver of a parent make or Cargo, if there is one. It touches
    /// no file until it is used.
    pub fn new(config: Config) -> Self {
        let mut cache = Cache::new(&config.cache_directory);
        cache.store.bound = config.cache_size;
        Self {
            cache,
            budget: Budget::new(&config),
            config,
            executor: None,
            build: None,
        }
    }

    /// Lets other machines help.
    #[must_use]
    pub fn with_remote(mut self, remote: Remote) -> Self {
        self.cache.remote = remote.store;
        self.executor = remote.executor;
        self
    }

    /// Has `warn` called if results cannot be stored. Of all the processes of a build, only the
    /// first to meet the problem calls it.
    #[must_use]
    pub fn with_warnings(mut self, warn: fn(&str)) -> Self {
        self.cache.store.warn = Some(warn);
        self
    }

    /// Marks all this engine's jobs in the journal as one build.
    #[must_use]
    pub fn as_one_build(mut self) -> Self {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
        self.build = Some(format!("{}-{}", now.as_micros(), std::process::id()));
        self
    }

    /// Marks this engine's jobs as part of another program's build, if that is known.
    #[must_use]
    pub fn within_build(mut self, mark: Option<String>) -> Self {
        self.build = mark;
        self
    }

    /// Its settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Its cache.
    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    /// The cache's folder, for files that are kept beside the results.
    pub fn cache_folder(&self) -> &CacheFolder {
        &self.cache.store.cache_folder
    }

    /// Examines the cache for anything that keeps results from being stored.
    pub fn cache_write_problem(&self) -> Option<WriteProblem> {
        self.cache.store.find_write_problem()
    }

    /// How many programs this process may run at once, here and on remote workers.
    pub fn parallelism(&self) -> NonZeroUsize {
        let remote = self.executor().map_or(0, RemoteExecutor::slots);
        self.budget.parallelism().saturating_add(remote)
    }

    pub(crate) fn has_remote(&self) -> bool {
        self.executor.is_some() || self.cache.remote.is_some()
    }

    pub(crate) fn executor(&self) -> Option<&dyn RemoteExecutor> {
        self.executor.as_deref()
    }

    /// Waits for room to run a program.
    pub(crate) fn acquire(&self, request: Request) -> Share<'_> {
        self.budget.acquire(request, &self.cache)
    }

    /// How many programs could start now without waiting, up to `most`.
    pub fn idle_cores(&self, most: usize) -> usize {
        Vec::from_iter(std::iter::from_fn(|| self.acquire_idle_core()).take(most)).len()
    }

    /// One more core for a program that has its room, if no other program wants it now.
    pub(crate) fn acquire_idle_core(&self) -> Option<Share<'_>> {
        self.budget.acquire_idle_core(&self.cache)
    }
}
