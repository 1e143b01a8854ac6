//! Checks a request's body against `shapes.txt`, which is an extract of the API's model.

use roxmltree::{Document, Node};

use super::Refusal;
use crate::Request;

const SHAPES: &str = include_str!("shapes.txt");
const NAMESPACE: &str = "http://cloudfront.amazonaws.com/doc/2020-05-31/";

/// Validates the body against the model, and returns the contents of its `root` element.
pub(super) fn checked(request: &Request, root: &str) -> Result<String, Refusal> {
    let malformed = |why| Refusal(400, "MalformedInput", why);
    let text = String::from_utf8_lossy(&request.body);
    let document = Document::parse(&text).map_err(|_| malformed("not XML".into()))?;
    let element = document.root_element();
    if !element.has_tag_name((NAMESPACE, root)) {
        return Err(malformed(format!("expected {root}, in the API's namespace")));
    }
    check(element).map_err(malformed)?;
    Ok(children(element).iter().map(|child| &text[child.range()]).collect())
}

fn check(element: Node) -> Result<(), String> {
    let name = element.tag_name().name();
    let shape = SHAPES.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    let mut rest = children(element).into_iter().peekable();
    let (mut quantity, mut found) = (None, 0);
    for member in shape.unwrap_or_default().split_whitespace() {
        let bare = member.trim_end_matches('*');
        let (wanted, item) = bare.split_once(':').unzip();
        match (rest.next_if(|child| child.tag_name().name() == wanted.unwrap_or(bare)), item) {
            (None, _) if member != bare => return Err(format!("{name} lacks {bare} in its place")),
            (None, _) => {}
            (Some(child), None) if bare == "Quantity" => quantity = child.text(),
            (Some(child), None) => check(child)?,
            (Some(list), Some(item)) => {
                for child in children(list) {
                    if child.tag_name().name() != item {
                        return Err(format!("{name} lists something other than {item}"));
                    }
                    found += 1;
                    check(child)?;
                }
            }
        }
    }
    match (rest.next(), quantity) {
        (Some(extra), _) => Err(format!("{name} has no place for {}", extra.tag_name().name())),
        (_, Some(quantity)) if quantity != found.to_string() => {
            Err(format!("{name} has {found} items, and a Quantity of {quantity}"))
        }
        _ => Ok(()),
    }
}

fn children<'a, 'b>(element: Node<'a, 'b>) -> Vec<Node<'a, 'b>> {
    element.children().filter(Node::is_element).collect()
}
