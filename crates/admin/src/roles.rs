//! The role that each operation requires. The console's pages and its API both use this module for authorization.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

/// Each role may do all that those before it may.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, EnumString, IntoStaticStr, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    /// Your application. It reads no customer's history
    App,
    /// Reads everything
    Viewer,
    /// Also acts on one message, event or customer at a time
    Support,
    /// Also acts in bulk, pauses sending, erases customers and manages tokens
    Operator,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Actor {
    pub name: String,
    pub role: Role,
}

impl Role {
    /// Returns whether this role has every permission of `other`.
    pub fn includes(self, other: Self) -> bool {
        let get_level = |role| match role {
            Self::App => 0,
            Self::Viewer => 1,
            Self::Support => 2,
            Self::Operator => 3,
        };
        get_level(self) >= get_level(other)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    GetOpenApi,
    GetCaller,
    GetAccess,
    GetContacts,
    SetContacts,
    MarkProvisioned,
    SignIn,
    GetOverview,
    Search,
    GetTimeline,
    GetStripeState,
    ListEvents,
    ListMessages,
    GetMessage,
    GetReviewQueue,
    ListKinds,
    ListSuppressions,
    ListActions,
    ExportLedger,
    RunAction,
    Mute,
    Unmute,
    RevokeLinks,
    LiftSuppression,
    PreviewBulk,
    RunBulk,
    Pause,
    Resume,
    RequestCatchUp,
    Erase,
    ListTokens,
    CreateToken,
    RevokeToken,
}

impl Operation {
    /// Returns the lowest role that may run this operation.
    pub fn required_role(self) -> Role {
        use Operation::*;
        match self {
            GetOpenApi | GetCaller | GetAccess | GetContacts => Role::App,
            SetContacts | MarkProvisioned => Role::Operator,
            SignIn | GetOverview | Search | GetTimeline | GetStripeState | ListEvents | ListMessages | GetMessage
            | GetReviewQueue | ListKinds | ListSuppressions | ListActions | ExportLedger => Role::Viewer,
            RunAction | Mute | Unmute | RevokeLinks | LiftSuppression => Role::Support,
            PreviewBulk | RunBulk | Pause | Resume | RequestCatchUp | Erase | ListTokens | CreateToken
            | RevokeToken => Role::Operator,
        }
    }

    /// Returns whether the role `app` may run this operation, regardless of `required_role`.
    pub fn is_for_apps(self) -> bool {
        matches!(self, Self::SetContacts | Self::MarkProvisioned)
    }

    pub fn is_allowed_for(self, role: Role) -> bool {
        role.includes(self.required_role()) || (role == Role::App && self.is_for_apps())
    }
}
