//! The type of each response from a guest.

use crate::Error;
use crate::contract::{
    ApplyResponse, Diagnostic, FunctionError, ImportResponse, MoveResponse, OpenResponse,
    PlanResponse, ReadDataResponse, ReadResponse, RenewResponse, UpgradeResponse,
};
use crate::operation::Operation;
use crate::sandbox::Response;

pub(crate) trait Answer: Sized {
    /// Fails if the guest has answered with another type.
    fn of(response: Response, operation: &Operation) -> Result<Self, Error>;
}

macro_rules! answers {
    ($($case:ident($ty:ty),)*) => {$(
        impl Answer for $ty {
            fn of(response: Response, operation: &Operation) -> Result<Self, Error> {
                match response {
                    Response::$case(answer) => Ok(answer),
                    _ => Err(operation.bad_response("its answer is for another kind of call")),
                }
            }
        }
    )*};
}

answers! {
    Manifest(String),
    Schema(Result<String, Vec<Diagnostic>>),
    Diagnostics(Vec<Diagnostic>),
    Upgrade(UpgradeResponse),
    Read(ReadResponse),
    Plan(PlanResponse),
    Apply(ApplyResponse),
    ImportState(ImportResponse),
    ReadData(ReadDataResponse),
    MoveState(MoveResponse),
    Call(Result<Vec<u8>, FunctionError>),
    Open(OpenResponse),
    Renew(RenewResponse),
}
