//! Runs any driver's plan side by side, and reports it as if it had run in the compiler's order.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use gpumake_engine::sys::process::has_crashed;
use gpumake_engine::{Flow, Graph, Job, Observations, Observer, Output, Product, search};

use crate::driver::Driver;
use crate::formats::text::{self, Marker};
use crate::headers::{Installation, SearchPath};
use crate::pass_through::{Reason, Stop};
use crate::plan::{
    Context, HeadersRead, OwnMessages, Step, StepResult, Values, check_edges, prerequisites,
};

/// Where a step comes in the compiler's order. An added step extends the rank of the one that
/// added it, and so sorts right after that one.
type Rank = Vec<usize>;

/// What a run shows of the part that folders play in its result.
pub(crate) struct Trace {
    pub(crate) installation: Installation,
    /// Those of the plan's that exist, for as long as the product does.
    pub(crate) preprocessed: Vec<PathBuf>,
    /// What was observed of anything but headers.
    pub(crate) tools: Observations,
}

/// Makes the outputs of a call in `directory`.
pub(crate) fn run(
    job: &Job<'_>,
    driver: &dyn Driver,
    directory: &Path,
) -> Result<(Product, Trace), Stop> {
    let plan = driver.plan(job)?;
    let main_output = plan.outputs.files.first().cloned();
    (main_output.iter()).try_for_each(|output| check_edges(&plan.steps, output))?;
    let search_path = SearchPath::new(plan.installation, directory, job.subject());
    let context = Context {
        job,
        values: &Values::default(),
        search_path: &search_path,
        scratch: plan.outputs.scratch.path(),
        started: plan.started,
        is_in_vain: &|| false,
    };
    let results = run_steps(context, plan.steps, plan.is_split)?;
    if let Some(last) = results.iter().rev().find_map(|it| it.overwrite.as_ref()) {
        last.apply()?;
    }

    let mut output = join_messages(plan.own_messages, &results);
    let mut names_output = false;
    if let Some(staged) = main_output {
        let named = &driver.outputs()[0];
        let [old, new] = [&staged, named].map(|path| path.as_os_str().as_encoded_bytes());
        names_output = search::contains(&output.stderr, old);
        output.stderr = search::replace_bytes(&output.stderr, old, new);
        if !output.status.success() && staged.exists() {
            fs_err::remove_file(staged)?;
        }
    }

    let mut observer = Observer::since(job.engine().cache(), plan.started);
    // Headers go first, since a file is searched for directives only when it is first noted.
    let headers = Vec::from_iter(results.iter().filter_map(|result| result.headers.as_ref()));
    observe_headers(&mut observer, &search_path, &headers, &output)?;
    driver.options_files().observe(&mut observer);
    let mut tools = Observer::since(job.engine().cache(), plan.started);
    tools.include(&search_path.installation.observations);
    driver.observe(job, &mut tools)?;
    let tools = tools.finish();
    for observations in results
        .iter()
        .map(|it| &it.product.observations)
        .chain([&tools])
    {
        match observations {
            Ok(observations) => observer.include(observations),
            Err(reason) => observer.mark_uncacheable(reason),
        }
    }
    let product = Product {
        is_tied_to_outputs: names_output || results.iter().any(|it| it.product.is_tied_to_outputs),
        staged: Some(plan.outputs),
        ..Product::new(output, observer.finish())
    };
    let trace = Trace {
        installation: search_path.installation,
        preprocessed: plan
            .preprocessed
            .into_iter()
            .filter(|it| it.exists())
            .collect(),
        tools: tools.unwrap_or_default(),
    };
    Ok((product, trace))
}

/// The steps' results in order, up to the first failure. The compiler would finish all that comes
/// before a failure and start nothing after it, and so does this.
fn run_steps<'a>(
    context: Context<'_>,
    steps: Vec<Step<'a>>,
    is_split: bool,
) -> Result<Vec<StepResult<'a>>, Stop> {
    let results = Mutex::new(BTreeMap::new());
    let ended = || results.lock().expect("no holder of this lock panics");
    let graph = graph_of(context.job, steps, &[]);
    context.job.run_graph(graph, |job, (rank, step)| {
        let is_in_vain =
            &|| (ended().iter()).any(|(other, result)| *other < rank && has_failed(result));
        if is_in_vain() {
            return Flow::Continue;
        }
        let (stage, mut added) = (step.action.stage, Graph::default());
        let result = step
            .run(&Context {
                job,
                is_in_vain,
                ..context
            })
            .and_then(|mut result| {
                let output = &result.product.output;
                // Only the real compiler knows what it says when one of its stages crashes.
                if is_split && has_crashed(output.status) && !output.is_out_of_memory {
                    return Err(Reason::Crashed.of(stage.name));
                }
                added = graph_of(job, std::mem::take(&mut result.added_steps), &rank);
                Ok(result)
            });
        ended().insert(rank, result);
        Flow::Expand(added)
    });
    let results = Vec::from_iter(std::mem::take(&mut *ended()).into_values());
    let last = results.iter().position(has_failed).unwrap_or(results.len());
    results.into_iter().take(last + 1).collect()
}

fn has_failed(result: &Result<StepResult<'_>, Stop>) -> bool {
    !matches!(result, Ok(result) if result.product.output.status.success())
}

fn graph_of<'a>(job: &Job<'_>, steps: Vec<Step<'a>>, parent: &[usize]) -> Graph<(Rank, Step<'a>)> {
    let edges = Vec::from_iter(steps.iter().map(|step| prerequisites(&steps, step)));
    let mut steps = Vec::from_iter(steps.into_iter().enumerate());
    // A node can only wait for earlier nodes, while a step may wait for a later one that is a root.
    steps.sort_by_key(|(position, _)| !edges[*position].is_empty());
    let (mut graph, mut nodes) = (Graph::default(), BTreeMap::new());
    for (position, step) in steps {
        let after = Vec::from_iter(edges[position].iter().map(|maker| nodes[maker]));
        let expected = job.expected_duration(&step.action);
        let rank = [parent, &[position]].concat();
        nodes.insert(position, graph.add((rank, step), expected, after));
    }
    graph
}

/// The messages of all the steps, with the status of the last.
fn join_messages(mut own: OwnMessages, results: &[StepResult<'_>]) -> Output {
    let mut joined = Output {
        stderr: own.stderr.into_bytes(),
        ..Output::default()
    };
    for result in results {
        if result.follows_own_messages {
            joined
                .stdout
                .extend(std::mem::take(&mut own.stdout).bytes());
        }
        let output = &result.product.output;
        joined.status = output.status;
        joined.stdout.extend(&output.stdout);
        joined.stderr.extend(&output.stderr);
    }
    joined.stdout.extend(own.stdout.bytes());
    joined
}

fn observe_headers(
    observer: &mut Observer<'_>,
    search_path: &SearchPath,
    runs: &[&HeadersRead],
    output: &Output,
) -> io::Result<()> {
    if runs.is_empty() {
        return Ok(());
    }
    let commands = Vec::from_iter(runs.iter().map(|run| &run.command));
    let files = Vec::from_iter(runs.iter().flat_map(|run| &run.files).cloned());
    search_path.observe(observer, &commands, &files);
    if output.status.success() && !output.stderr.is_empty() {
        (runs.iter()).try_for_each(|run| observe_quoted(observer, run, &output.stderr))?;
    }
    Ok(())
}

/// Notes the files whose lines the messages may quote, which `#line` can name without including them.
fn observe_quoted(
    observer: &mut Observer<'_>,
    run: &HeadersRead,
    messages: &[u8],
) -> io::Result<()> {
    let mut names = BTreeSet::new();
    text::for_each_line(&run.text, |line| {
        names.extend(Marker::read(line).and_then(|marker| marker.file()));
        Ok(())
    })?;
    let directory = &run.command.directory;
    for name in names {
        let path = directory.join(&name);
        let location = [name.as_os_str().as_encoded_bytes(), b":"].concat();
        let is_quoted = !observer.has_read(&path) && search::contains(messages, location);
        if is_quoted && observer.probe(directory, &name) {
            observer.contents(&path);
        }
    }
    Ok(())
}
