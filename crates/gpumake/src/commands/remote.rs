//! The remote's part of `doctor` and of `cache stats`.

use gpumake_engine::Config;
use gpumake_remote::{Diagnosis, Settings, Summary};
use gpumake_toolchain::doctor::{self, Problem};

/// What `doctor --json` prints.
#[derive(serde::Serialize)]
pub(crate) struct Examined<'a> {
    #[serde(flatten)]
    pub(crate) machine: &'a doctor::Diagnosis,
    pub(crate) remote: Option<Diagnosis>,
}

/// The remote that is set. Settings that cannot be read are for `doctor` to explain.
pub(crate) fn summary(config: &Config) -> Option<Summary> {
    let settings = Settings::from_env().ok()??;
    Some(Summary::of(&settings, &config.cache_directory))
}

/// Tries the remote that is set, and adds what is wrong with it to `findings`.
pub(crate) fn examine(findings: &mut doctor::Diagnosis) -> Option<Diagnosis> {
    let problems = &mut findings.problems;
    let settings = Settings::from_env()
        .map_err(|error| problems.push(error.into()))
        .ok()??;
    let config = Config::from_env()
        .map_err(|error| problems.push(error.into()))
        .ok()?;
    let diagnosis = Diagnosis::run(&settings, &config.cache_directory);
    if let Some((trouble, hint)) = diagnosis.remote.trouble.as_ref().zip(diagnosis.hint) {
        problems.push(Problem {
            problem: format!(
                "the remote {} cannot be used: {trouble}",
                diagnosis.remote.address
            ),
            fix: hint.to_owned(),
        });
    }
    if diagnosis.exposes_headers {
        findings.notes.push(Problem {
            problem: "the remote's headers travel unencrypted".to_owned(),
            fix: "use a grpcs:// address".to_owned(),
        });
    }
    Some(diagnosis)
}

/// The rows of `doctor`'s section.
pub(crate) fn rows(diagnosis: &Diagnosis) -> impl Iterator<Item = String> {
    let working = diagnosis.working.iter().map(|fact| format!("    {fact}"));
    std::iter::once(format!("  {}", diagnosis.remote)).chain(working)
}
