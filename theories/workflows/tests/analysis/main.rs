//! The trees and the findings of small workflows.

mod bpel;
mod bpmn;
mod builders;
mod details;
