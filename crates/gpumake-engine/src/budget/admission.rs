//! Chooses which waiting programs may start.
//!
//! Each limit counts only the programs in its [`Scope`], so two jobs of a batch system that have
//! their own cores and memory on one node do not wait for each other.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::limits::{Limits, Scope};
use crate::priority::Priority;

/// What a program needs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Request {
    pub(crate) memory: u64,
    /// The length of the longest chain of work that starts with it. Longer chains go first.
    pub(crate) priority: Priority,
    /// Whether it must be the only program running.
    pub(crate) alone: bool,
}

/// A request, with the limits that its process was given.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Claim {
    memory: u64,
    alone: bool,
    pub(super) priority: Priority,
    pub(super) arrived: SystemTime,
    pub(super) limits: Limits,
}

impl Claim {
    pub(super) fn new(request: Request, limits: Limits) -> Self {
        Self {
            memory: request.memory,
            alone: request.alone,
            priority: request.priority,
            arrived: SystemTime::now(),
            limits,
        }
    }
}

/// The programs that have been admitted.
#[derive(Default)]
pub(super) struct Admitted<'a> {
    pub(super) running: Vec<&'a Claim>,
    /// Suspended programs keep their memory, but use no core.
    pub(super) suspended: Vec<&'a Claim>,
    /// The scopes in which a waiter has been refused.
    full: Vec<Scope>,
}

impl Admitted<'_> {
    /// Whether `claim` may start. Call this for the waiters in the order of their priority. Once a
    /// waiter is refused, so are all later ones in that scope, or small programs could starve a
    /// large one until the end of the build.
    pub(super) fn may_start(&mut self, claim: &Claim) -> bool {
        if self.full.iter().any(|scope| scope.covers(&claim.limits)) {
            return false;
        }
        let obstacle = (self.scope_out_of_cores(claim))
            .or_else(|| self.scope_out_of_memory(claim))
            .or_else(|| self.needs_to_be_alone(claim).then_some(Scope::Machine));
        let may_start = obstacle.is_none();
        self.full.extend(obstacle);
        may_start
    }

    fn needs_to_be_alone(&self, claim: &Claim) -> bool {
        (self.running.iter()).any(|other| other.alone || claim.alone)
    }

    /// A scope that has no core left for `claim`.
    fn scope_out_of_cores(&self, claim: &Claim) -> Option<Scope> {
        let own = &claim.limits;
        let is_full = |scope: &Scope, jobs| within(scope, &self.running).count() as u64 >= jobs;
        if let Some(jobs) = own.configured_jobs {
            return is_full(&Scope::Machine, jobs).then_some(Scope::Machine);
        }
        // A pinned program also takes a core from those that may run on a wider set.
        let mut sets = vec![&own.cores];
        for other in self.running.iter().map(|other| &other.limits.cores) {
            if other.includes(&own.cores) && !sets.contains(&other) {
                sets.push(other);
            }
        }
        let sets = (sets.into_iter()).map(|cores| (Scope::Cores(cores.clone()), cores.count()));
        (own.cpu_quotas.iter().cloned().chain(sets))
            .find(|(scope, cores)| is_full(scope, own.requested_jobs.max(*cores)))
            .map(|(scope, _)| scope)
    }

    /// A scope that has too little memory for `claim`. A program that is larger than a scope's
    /// whole memory runs when nothing else in that scope does.
    fn scope_out_of_memory(&self, claim: &Claim) -> Option<Scope> {
        let configured = (claim.limits.configured_memory).map(|bytes| [(Scope::Machine, bytes)]);
        let limits =
            (configured.as_ref()).map_or(&claim.limits.memory[..], |configured| configured);
        let is_full = |(scope, limit): &&(Scope, u64)| {
            let held = within(scope, &self.running).chain(within(scope, &self.suspended));
            within(scope, &self.running).next().is_some()
                && claim.memory + held.map(|other| other.memory).sum::<u64>() > *limit
        };
        limits.iter().find(is_full).map(|(scope, _)| scope.clone())
    }
}

fn within<'a>(scope: &'a Scope, claims: &'a [&Claim]) -> impl Iterator<Item = &'a Claim> {
    (claims.iter().copied()).filter(|claim| scope.covers(&claim.limits))
}

#[cfg(test)]
pub(super) mod tests {
    use std::ops::Range;

    use super::*;
    use crate::budget::limits::Cores;

    pub(in crate::budget) fn claim(memory: u64, alone: bool) -> Claim {
        let request = Request {
            memory,
            priority: Priority::default(),
            alone,
        };
        let limits = Limits {
            configured_jobs: Some(3),
            configured_memory: Some(100),
            ..Limits::default()
        };
        Claim::new(request, limits)
    }

    /// A claim of 10 bytes in a control group with `memory`, on a machine with 100.
    fn in_job(group: u64, cores: Range<usize>, memory: u64) -> Claim {
        let limits = Limits {
            cores: Cores(cores.collect()),
            memory: vec![(Scope::Group((0, group)), memory), (Scope::Machine, 100)],
            ..Limits::default()
        };
        Claim {
            limits,
            ..claim(10, false)
        }
    }

    /// Which of `claims` start, if they ask in this order.
    fn started<const N: usize>(claims: [&Claim; N], suspended: &[&Claim]) -> [bool; N] {
        let mut admitted = Admitted {
            suspended: suspended.to_vec(),
            ..Admitted::default()
        };
        claims.map(|claim| {
            let starts = admitted.may_start(claim);
            admitted.running.extend(starts.then_some(claim));
            starts
        })
    }

    #[test]
    fn a_claim_is_limited_by_jobs_memory_and_programs_that_run_alone() {
        let [small, alone] = [&claim(10, false), &claim(500, true)];
        assert!(started([small, &claim(80, false), small], &[])[2]);
        assert!(!started([small, &claim(81, false), small], &[])[2]);
        assert_eq!(started([small; 4], &[]), [true, true, true, false]);
        assert_eq!(started([alone, small], &[]), [true, false]);
        assert_eq!(
            started([small, &claim(1, true), small], &[]),
            [true, false, false]
        );
    }

    #[test]
    fn suspended_programs_keep_their_memory_but_never_stop_a_build() {
        let small = &claim(10, false);
        assert_eq!(started([small; 2], &[&claim(80, false)]), [true, true]);
        assert_eq!(started([small; 2], &[&claim(100, false)]), [true, false]);
    }

    #[test]
    fn a_full_set_of_cores_holds_up_only_those_within_it() {
        let [first, second, wide] = [0..1, 1..2, 0..2].map(|cores| in_job(0, cores, 100));
        let started_in_turn = started([&first, &first, &second, &wide], &[]);
        assert_eq!(started_in_turn, [true, false, true, false]);
        assert_eq!(started([&wide, &first, &second], &[]), [true, true, false]);
    }

    #[test]
    fn a_quota_counts_the_programs_of_its_group() {
        let [first, second] = [1, 2].map(|group| {
            let mut claim = in_job(group, 0..8, 100);
            claim.limits.cpu_quotas = vec![(Scope::Group((1, group)), 1)];
            claim
        });
        assert_eq!(started([&first, &first, &second], &[]), [true, false, true]);
    }

    #[test]
    fn each_group_keeps_its_own_memory_and_all_share_the_machine_s() {
        let (mut small, mut large) = (in_job(1, 0..8, 15), in_job(2, 0..8, 100));
        small.limits.inherit_memory(&large.limits);
        let started_in_turn = started([&large, &small, &small, &large], &[]);
        assert_eq!(started_in_turn, [true, true, false, true]);
        large.memory = 95;
        assert_eq!(started([&large, &small], &[]), [true, false]);
    }
}
