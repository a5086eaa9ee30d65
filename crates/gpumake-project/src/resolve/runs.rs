//! Declares tests, benchmarks and tasks.

use std::time::Duration;

use indexmap::IndexMap;

use super::declarations::{Declarations, DeclaredRun, common_keys};
use super::settings::check_names;
use crate::manifest::{Located, Mistake, RunKeys, Scalar, SettingKeys, TestTable, Text, WhenTable};
use crate::scope::Scope;
use crate::target::{Invocation, Role};

/// The status by which Automake, Meson and others know a skipped test.
const SKIP_STATUS: u8 = 77;

/// How long a test may take if it states no limit; CTest's default.
const TEST_TIMEOUT: Duration = Duration::from_secs(1500);

/// The arguments and variables of a table or of one of its `when` tables, with its condition.
type Part<'a> = (
    Option<&'a Text>,
    &'a [Located<Scalar>],
    &'a IndexMap<Text, Located<Scalar>>,
);

impl Declarations<'_> {
    pub(super) fn tests(
        &mut self,
        outer: &Scope<'_>,
        tables: &[TestTable],
        role: Role,
    ) -> Result<(), Mistake> {
        for table in tables {
            let parts =
                (table.when.iter()).map(|when| (Some(&when.condition), &*when.args, &when.env));
            let parts = Vec::from_iter(parts);
            let check = |scope: &Scope<'_>| check_names(scope, table.settings());
            for (name, scope) in self.instances(outer, &common_keys!(table, Some(role)), check)? {
                let program = self.test_program(&name, &scope, table, role)?;
                self.declare_run(&scope, (name, role), program, table.run_keys(), &parts)?;
            }
        }
        Ok(())
    }

    /// The name of the program that a test runs, which is declared here unless `run` names it.
    fn test_program(
        &mut self,
        name: &Text,
        scope: &Scope<'_>,
        table: &TestTable,
        role: Role,
    ) -> Result<Text, Mistake> {
        let Some(program) = &table.run else {
            let (keys, installed) = (table.settings(), table.install == Some(true));
            self.program(name.clone(), scope, keys, &table.when, installed)?;
            return Ok(name.clone());
        };
        let conditional = table.when.iter().map(WhenTable::settings);
        let tables = std::iter::once(table.settings()).chain(conditional);
        let Some(unused) = tables.flat_map(SettingKeys::texts).next() else {
            return scope.one(program);
        };
        let noun = role.noun();
        let message = format!("a {noun} with `run` builds nothing, so it cannot use `{unused}`");
        let hint = format!("give this to `{program}`, or list `sources` in place of `run`");
        Err(unused.mistake(message).hint(hint))
    }

    pub(super) fn tasks(&mut self, outer: &Scope<'_>) -> Result<(), Mistake> {
        let role = Role::Task;
        for table in &self.manifest.task {
            let parts =
                (table.when.iter()).map(|when| (Some(&when.condition), &*when.args, &when.env));
            let parts = Vec::from_iter(parts);
            let check = |scope: &Scope<'_>| scope.check(&table.run);
            for (name, scope) in self.instances(outer, &common_keys!(table, Some(role)), check)? {
                let program = scope.one(&table.run)?;
                self.declare_run(&scope, (name, role), program, table.run_keys(), &parts)?;
            }
        }
        Ok(())
    }

    /// An unset environment variable is reported only when the run is asked for, so it does not
    /// stop a build.
    fn declare_run(
        &mut self,
        scope: &Scope<'_>,
        (name, role): (Text, Role),
        program: Text,
        keys: RunKeys<'_>,
        conditional: &[Part<'_>],
    ) -> Result<(), Mistake> {
        let mut applicable = Vec::new();
        for &(condition, args, variables) in [(None, keys.args, keys.env)].iter().chain(conditional)
        {
            for value in args.iter().chain(variables.values()) {
                scope.check(&value.with(value.to_string()))?;
            }
            variables.keys().try_for_each(check_variable)?;
            if scope.holds(condition)? {
                applicable.push((condition, args, variables));
            }
        }
        let directory = keys
            .working_directory
            .map(|folder| self.files.folder(&scope.one(folder)?));
        let invocation = Invocation {
            directory: directory.transpose()?.unwrap_or_default(),
            timeout: timeout(keys.timeout, role)?,
            needs_gpu: keys.gpu,
            skip_status: keys.skip_status.unwrap_or(SKIP_STATUS),
            ..Invocation::default()
        };
        self.runs.push(DeclaredRun {
            name,
            role,
            program,
            invocation: fill(invocation, scope, &applicable),
        });
        Ok(())
    }
}

fn fill(
    mut invocation: Invocation,
    scope: &Scope<'_>,
    parts: &[Part<'_>],
) -> Result<Invocation, Mistake> {
    for (_, args, variables) in parts {
        invocation
            .args
            .extend(scope.scalars(args)?.iter().map(Scalar::to_string));
        for (name, value) in *variables {
            let value = scope.one_as_text(value)?;
            invocation.variables.push((name.value.clone(), value.value));
        }
    }
    Ok(invocation)
}

fn check_variable(name: &Text) -> Result<(), Mistake> {
    if name.is_empty() || name.contains(['=', '\0']) {
        return Err(name.mistake(format!(
            "`{name}` cannot be the name of an environment variable"
        )));
    }
    Ok(())
}

fn timeout(seconds: Option<&Located<u32>>, role: Role) -> Result<Option<Duration>, Mistake> {
    match seconds {
        Some(seconds) if seconds.value == 0 => {
            Err(seconds.mistake("a time-out is at least 1 second"))
        }
        Some(seconds) => Ok(Some(Duration::from_secs(seconds.value.into()))),
        None => Ok((role == Role::Test).then_some(TEST_TIMEOUT)),
    }
}
