//! Links lead somewhere, and every page can be found.

use crate::pages::{Page, anchor, assert_none, repository};

fn leads_somewhere(page: &Page, link: &str) -> bool {
    let (file, part) = link.split_once('#').unwrap_or((link, ""));
    let mut target = repository().join(&page.name);
    if !file.is_empty() {
        target.set_file_name(file);
    }
    let has_heading = || (Page::read(&target).headings.iter()).any(|it| anchor(it) == part);
    target.exists() && (part.is_empty() || has_heading())
}

#[test]
fn each_link_leads_to_a_file_and_its_heading() {
    assert_none(Page::all().iter().flat_map(|page| {
        let local = page.links.iter().filter(|link| !link.contains("://"));
        let broken = local.filter(|link| !leads_somewhere(page, link));
        broken.map(|link| format!("{}: `{link}` leads nowhere", page.name))
    }));
}

#[test]
fn the_readme_links_to_each_page_of_the_manual() {
    let links = Page::readme().links;
    let names = Page::all().into_iter().map(|page| page.name);
    let missing = names.filter(|name| name.starts_with("docs/") && !links.contains(name));
    assert_none(missing.map(|name| format!("README.md has no link to {name}")));
}
