//! Keeps the symbolic links of the [external folder](crate::Layout::external) as the plan has them.
//!
//! They are no steps, since whether a step is out of date is found by looking through them.

use std::io;
use std::path::Path;

use gpumake_engine::sys::files::replace_link;

use super::context::Build;
use crate::output_folder::remove;

impl Build<'_> {
    pub(super) fn links_are_current(self) -> bool {
        (self.plan.links.iter()).all(|(link, folder)| self.leads_to(link, folder))
    }

    pub(super) fn update_links(self) -> io::Result<()> {
        let external = self.layout.external();
        for entry in std::fs::read_dir(self.absolute(&external))
            .into_iter()
            .flatten()
        {
            let link = external.join(entry?.file_name());
            if !self.plan.links.contains_key(&link) {
                remove(&self.absolute(&link))?;
            }
        }
        for (link, folder) in &self.plan.links {
            if !self.leads_to(link, folder) {
                fs_err::create_dir_all(self.absolute(&external))?;
                replace_link(&self.absolute(link), folder)?;
            }
        }
        Ok(())
    }

    fn leads_to(self, link: &Path, folder: &Path) -> bool {
        (self.absolute(link).read_link()).is_ok_and(|target| target == folder)
    }
}
