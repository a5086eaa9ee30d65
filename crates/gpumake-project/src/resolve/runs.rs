//! Declares tests, benchmarks and tasks.

use std::path::Path;
use std::time::Duration;

use indexmap::IndexMap;

use super::declarations::{Declarations, common_keys};
use super::settings::{SettingsBuilder, check_names};
use super::workspace::{DeclaredRun, NamedUse};
use crate::manifest::{
    Located, Mistake, RunKeys, Scalar, SettingKeys, TestTable, Text, TextOrTable, UseTable,
    WhenTable, strings,
};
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

/// What is built before a run: the program of the project that it runs, and its `uses`.
type Needs = (Option<Text>, Vec<NamedUse>);

impl Declarations<'_, '_, '_> {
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
                let needs = self.test_needs(&name, &scope, table, role)?;
                self.declare_run(&scope, (name, role), needs, table.run_keys(), &parts)?;
            }
        }
        Ok(())
    }

    /// Declares the test's own program, unless it has `run`, or a `command` and no sources.
    fn test_needs(
        &mut self,
        name: &Text,
        scope: &Scope<'_>,
        table: &TestTable,
        role: Role,
    ) -> Result<Needs, Mistake> {
        let tables =
            || std::iter::once(table.settings()).chain(table.when.iter().map(WhenTable::settings));
        let has_sources = tables().any(|keys| !keys.sources.is_empty());
        if table.run.is_none() && (table.command.is_none() || has_sources) {
            let installed = table.install == Some(true);
            self.program(name.clone(), scope, table.program_keys(), installed)?;
            return Ok((Some(name.clone()), Vec::new()));
        }
        let for_a_program = |keys| match table.command {
            Some(_) => SettingKeys { uses: &[], ..keys },
            None => keys,
        };
        let data = table.data.iter().map(|entry| entry.with("data".to_owned()));
        let unused = tables().map(for_a_program).flat_map(SettingKeys::texts);
        if let Some(unused) = unused.chain(table.output_name.clone()).chain(data).next() {
            let (key, hint) = match &table.run {
                Some(program) => (
                    "run",
                    format!("give this to `{program}`, or list `sources` in place of `run`"),
                ),
                None => (
                    "command",
                    "list `sources` too, and name `${program}` in the command".to_owned(),
                ),
            };
            let noun = role.noun();
            let message =
                format!("a {noun} with `{key}` builds nothing, so it cannot use `{unused}`");
            return Err(unused.mistake(message).hint(hint));
        }
        let mut uses = self.uses(scope, table.settings().uses)?;
        for when in &table.when {
            if scope.holds(&when.condition)? {
                uses.extend(self.uses(scope, when.settings().uses)?);
            }
        }
        Ok((scope.optional(&table.run)?, uses))
    }

    pub(super) fn tasks(&mut self, outer: &Scope<'_>) -> Result<(), Mistake> {
        let role = Role::Task;
        for table in &self.manifest.task {
            if table.run.is_none() && table.command.is_none() {
                return Err(table.name.mistake("a task needs `run` or `command`"));
            }
            let parts =
                (table.when.iter()).map(|when| (Some(&when.condition), &*when.args, &when.env));
            let parts = Vec::from_iter(parts);
            let check = |scope: &Scope<'_>| table.run.iter().try_for_each(|run| scope.check(run));
            for (name, scope) in self.instances(outer, &common_keys!(table, Some(role)), check)? {
                let needs = (scope.optional(&table.run)?, self.uses(&scope, &table.uses)?);
                self.declare_run(&scope, (name, role), needs, table.run_keys(), &parts)?;
            }
        }
        Ok(())
    }

    fn uses(
        &self,
        scope: &Scope<'_>,
        entries: &[Located<TextOrTable<UseTable>>],
    ) -> Result<Vec<NamedUse>, Mistake> {
        let mut builder = SettingsBuilder::new(scope, self.files);
        (entries.iter()).try_for_each(|entry| builder.add_uses(entry, false))?;
        Ok(builder.uses)
    }

    /// The scope with `${bin}`, and with `${program}` if the run has one.
    fn with_paths<'s>(&self, scope: &Scope<'s>, program: Option<&Text>) -> Scope<'s> {
        let text = |path: &Path| Scalar::Text(path.to_string_lossy().into_owned());
        let bin = self.workspace.layout.bin();
        let scope = scope.with_default("bin", text(&bin));
        let Some(program) = program else {
            return scope;
        };
        let file = self.workspace.programs.get(&self.full_name(program));
        scope.with_default("program", text(&bin.join(file.unwrap_or(program))))
    }

    /// An unset environment variable is reported only when the run is asked for, so it does not
    /// stop a build.
    fn declare_run(
        &mut self,
        scope: &Scope<'_>,
        (name, role): (Text, Role),
        (program, mut uses): Needs,
        keys: RunKeys<'_>,
        conditional: &[Part<'_>],
    ) -> Result<(), Mistake> {
        let scope = &self.with_paths(scope, program.as_ref());
        let command = keys.command.map_or(&[][..], |command| command);
        command.iter().try_for_each(|word| scope.check(word))?;
        if let Some(written) = keys.command {
            let first = command
                .first()
                .ok_or_else(|| written.mistake("the command is empty"))?;
            if let Ok(first) = scope.one(first)
                && self.is_own_program(&first)
            {
                uses.push(NamedUse::needed(first));
            }
        }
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
            timeout: (keys.timeout.map(Located::timeout).transpose()?)
                .or((role == Role::Test).then_some(TEST_TIMEOUT)),
            needs_gpu: keys.gpu,
            skip_status: keys.skip_status.unwrap_or(SKIP_STATUS),
            ..Invocation::default()
        };
        let invocation = fill(invocation, scope, command, &applicable);
        if let Ok(invocation) = &invocation {
            uses.extend(self.programs_needed_by(
                invocation,
                &name,
                program.is_none() && uses.is_empty(),
            ));
        }
        self.runs.push(DeclaredRun {
            name,
            role,
            program,
            uses,
            invocation,
        });
        Ok(())
    }

    /// The programs whose paths a run has. One that has only their folder, and `names_nothing` else,
    /// may start any of them.
    fn programs_needed_by(
        &self,
        run: &Invocation,
        name: &Text,
        names_nothing: bool,
    ) -> Vec<NamedUse> {
        let values = run.variables.iter().map(|(_, value)| value);
        let words = Vec::from_iter(run.command.iter().chain(&run.args).chain(values));
        let named = self.programs_in(self.workspace.layout, &words, name);
        let folder = self.workspace.layout.bin();
        let has_folder = words
            .iter()
            .any(|word| word.contains(&*folder.to_string_lossy()));
        if !(named.is_empty() && has_folder && names_nothing) {
            return named;
        }
        let if_built = |(program, _): (&str, _)| NamedUse {
            needed: false,
            ..NamedUse::needed(name.with(program.to_owned()))
        };
        self.programs().map(if_built).collect()
    }
}

fn fill(
    mut invocation: Invocation,
    scope: &Scope<'_>,
    command: &[Text],
    parts: &[Part<'_>],
) -> Result<Invocation, Mistake> {
    invocation.command = strings(&scope.all(command)?).collect();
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
