//! Ties each `uses` to a target, puts the targets in order, and leaves out those that are missing
//! something.

use std::collections::{HashMap, HashSet};

use super::installed::built_in_names;
use super::workspace::{Declared, DeclaredRun, NamedUse, Workspace, first_part};
use crate::manifest::{Mistake, Text};
use crate::target::{Absence, Kind, LeftOut, Role, Run, Target, TargetId, Targets, Use};

/// The most targets in a chain where each uses the next.
const DEPTH_LIMIT: usize = 256;

enum Node {
    Waiting(Box<Declared>),
    Visiting,
    Present(TargetId),
    /// Not in this build; the text is what its users report.
    Absent(String),
}

/// What names a target.
#[derive(Clone, Copy)]
enum User<'a> {
    /// The `uses` of a target of this kind.
    Target(&'a Kind),
    /// A program's `data`.
    Data,
    /// The `uses` of a test, a benchmark or a task.
    Run,
}

/// Sorts the targets depth first, so that each comes after those that it uses.
#[derive(Default)]
struct Sorter {
    nodes: HashMap<String, Node>,
    /// The dependencies that may have any target.
    unfetched: HashSet<String>,
    /// The targets being visited, each used by the one before.
    path: Vec<String>,
    /// For each sorted target, the length of the longest chain of `uses` that starts at it.
    depths: Vec<usize>,
    targets: Targets,
}

pub(super) fn connect(workspace: Workspace<'_, '_>) -> Result<Targets, Mistake> {
    let (targets, runs) = (workspace.targets, workspace.runs);
    refuse_duplicates(targets.iter().map(|target| (None, &target.name)))?;
    refuse_duplicates(runs.iter().map(|run| (Some(run.role), &run.name)))?;

    let mut sorter = Sorter {
        unfetched: workspace.unfetched,
        ..Sorter::default()
    };
    for (name, reason) in workspace.missing {
        sorter.nodes.insert(name, Node::Absent(reason));
    }
    for target in targets {
        (sorter.nodes).insert(target.name.value.clone(), Node::Waiting(Box::new(target)));
    }
    sorter.targets.left_out = workspace.left_out;
    sorter.targets.links = workspace.links;
    sorter.targets.skips_dependencies = workspace.skips_dependencies;
    for name in &workspace.own {
        // A target that turns out to be absent has already been recorded as left out.
        let _ = sorter.visit(name)?;
    }
    runs.into_iter().try_for_each(|run| sorter.add_run(run))?;
    Ok(sorter.targets)
}

fn refuse_duplicates<'a>(
    names: impl Iterator<Item = (Option<Role>, &'a Text)>,
) -> Result<(), Mistake> {
    let mut seen: HashSet<(Option<Role>, &Text)> = HashSet::new();
    for (role, name) in names {
        if let Some((_, first)) = seen.replace((role, name)) {
            let hint = if first.offset == name.offset {
                "put each variable of `for-each` into the name, and each member into its list once"
            } else {
                "libraries, programs, embeds, generated files and dependencies share their names"
            };
            let message = format!("the name `{name}` is used twice");
            return Err(Mistake::new(first.offset.max(name.offset), message).hint(hint));
        }
    }
    Ok(())
}

impl Sorter {
    /// Adds the target that `name` refers to, after all that it uses. The inner error says why it
    /// is absent.
    fn visit(&mut self, name: &Text) -> Result<Result<TargetId, String>, Mistake> {
        let Some(node) = self.nodes.get_mut(name.as_str()) else {
            return match self.unfetched.get(first_part(name)) {
                Some(dependency) => Ok(Err(format!("`{dependency}` is not fetched yet"))),
                None => Err(self.unknown(name)),
            };
        };
        let outcome = match std::mem::replace(node, Node::Visiting) {
            Node::Visiting => return Err(self.cycle(name)),
            Node::Waiting(declared) => self.add_target(*declared)?,
            Node::Present(id) => Ok(id),
            Node::Absent(reason) => Err(reason),
        };
        let node = outcome.clone().map_or_else(Node::Absent, Node::Present);
        self.nodes.insert(name.value.clone(), node);
        Ok(outcome)
    }

    fn add_target(&mut self, declared: Declared) -> Result<Result<TargetId, String>, Mistake> {
        let (name, kind) = (declared.name, declared.kind);
        check_depth(self.path.len(), &name)?;
        self.path.push(name.value.clone());
        let uses = self.resolve_uses(&declared.uses, User::Target(&kind))?;
        let (sources, folders): (Vec<_>, Vec<_>) = declared.built_data.into_iter().unzip();
        let sources = self.resolve_uses(&sources, User::Data)?;
        self.path.pop();
        let (uses, sources) = match (uses, sources) {
            (Ok(uses), Ok(sources)) => (uses, sources),
            (Err(reason), _) | (_, Err(reason)) => {
                self.leave_out(name, None, &reason);
                return Ok(Err(reason));
            }
        };
        let depths = uses.iter().map(|used| self.depths[used.target.0] + 1);
        let depth = depths.max().unwrap_or(0);
        check_depth(depth, &name)?;
        self.depths.push(depth);
        self.targets.all.push(Target {
            name,
            owner: declared.owner,
            output_name: declared.output_name,
            kind,
            settings: declared.settings,
            uses,
            built_data: sources.into_iter().zip(folders).collect(),
            installed: declared.installed,
        });
        Ok(Ok(TargetId(self.targets.all.len() - 1)))
    }

    /// The targets that are `named`. The inner error says why one that is needed is absent.
    fn resolve_uses(
        &mut self,
        named: &[NamedUse],
        user: User<'_>,
    ) -> Result<Result<Vec<Use>, String>, Mistake> {
        let (mut uses, mut missing) = (Vec::new(), None);
        for named in named {
            match self.resolve_use(named, user)? {
                Ok(target) => uses.push(Use {
                    target,
                    public: named.public,
                }),
                Err(reason) if named.needed => missing = missing.or(Some(reason)),
                Err(_) => {}
            }
        }
        Ok(missing.map_or(Ok(uses), Err))
    }

    /// The first of the named targets that the build has, or why it has none.
    fn resolve_use(
        &mut self,
        named: &NamedUse,
        user: User<'_>,
    ) -> Result<Result<TargetId, String>, Mistake> {
        let (mut first, mut reasons) = (None, Vec::new());
        for name in &named.names {
            match self.visit(name)? {
                Ok(id) => {
                    check_use(user, &self.targets[id].kind, name)?;
                    first = first.or(Some(id));
                }
                Err(reason) => reasons.push(reason),
            }
        }
        Ok(first.ok_or_else(|| reasons.join(", and ")))
    }

    fn add_run(&mut self, run: DeclaredRun) -> Result<(), Mistake> {
        let program = run.program.as_ref().map(|name| self.program(name));
        let program = program.transpose()?.transpose();
        match (program, self.resolve_uses(&run.uses, User::Run)?) {
            (Ok(program), Ok(uses)) => self.targets.runs.push(Run {
                name: run.name,
                role: run.role,
                program,
                uses: uses.iter().map(|used| used.target).collect(),
                invocation: run.invocation,
            }),
            (Err(reason), _) | (_, Err(reason)) => {
                self.leave_out(run.name, Some(run.role), &reason)
            }
        }
        Ok(())
    }

    fn program(&mut self, name: &Text) -> Result<Result<TargetId, String>, Mistake> {
        match self.visit(name)? {
            Ok(id) if !matches!(self.targets[id].kind, Kind::Program) => {
                Err(name.mistake(format!("`{name}` is not a program, so it cannot be run")))
            }
            outcome => Ok(outcome),
        }
    }

    fn leave_out(&mut self, name: Text, role: Option<Role>, reason: &str) {
        self.targets.left_out.push(LeftOut {
            name: name.value,
            role,
            absence: Absence::Unavailable(reason.to_owned()),
        });
    }

    fn unknown(&self, name: &Text) -> Mistake {
        let mut known: Vec<&str> = self.nodes.keys().map(String::as_str).collect();
        known.retain(|known| self.path.last().is_none_or(|user| user != known));
        known.sort_unstable();
        known.extend(built_in_names().map(|name| -> &str { name }));
        name.mistake(format!("unknown target or dependency `{name}`"))
            .hint("declare a library from outside the project under [dependencies]")
            .suggest(name, known)
    }

    fn cycle(&self, name: &Text) -> Mistake {
        let start = self.path.iter().position(|user| user == name.as_str());
        let cycle = self.path[start.unwrap_or(0)..].join(" -> ");
        name.mistake(format!("the targets form a cycle: {cycle} -> {name}"))
            .hint("move what they need from each other into a library of its own")
    }
}

/// Refuses a target that `user` can do nothing with.
fn check_use(user: User<'_>, used: &Kind, name: &Text) -> Result<(), Mistake> {
    let refuse = |noun| {
        Err(name
            .mistake(format!("`{name}` is a {noun}, so no target can use it"))
            .hint("move the shared code into a [[library]]"))
    };
    match (user, used) {
        (User::Run, _)
        | (User::Data, Kind::Generate(_) | Kind::Embed(_))
        | (User::Target(Kind::Generate(_)), Kind::Generate(_) | Kind::Program) => Ok(()),
        (User::Data, _) => Err(name.mistake(format!(
            "`{name}` is neither a [[generate]] nor an [[embed]], so it has no files to copy"
        ))),
        (User::Target(Kind::Generate(_)), _) => Err(name.mistake(format!(
            "`{name}` is neither a [[generate]] nor a program, so a [[generate]] cannot use it"
        ))),
        (_, Kind::Program) => refuse("program"),
        (_, Kind::PythonModule(_)) => refuse("Python module"),
        _ => Ok(()),
    }
}

fn check_depth(depth: usize, name: &Text) -> Result<(), Mistake> {
    if depth >= DEPTH_LIMIT {
        let message = format!("targets use one another deeper than the limit of {DEPTH_LIMIT}");
        return Err(name.mistake(message));
    }
    Ok(())
}
