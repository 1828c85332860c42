// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

/// The one question that Assay puts to an ERC-8004 identity registry.
interface AgentOwners {
    function ownerOf(uint256 agentId) external view returns (address);
}

/// Whether `account` owns the agent. A registry reverts for an agent that it
/// never made, which counts as no.
function owns(AgentOwners identity, address account, uint256 agentId) view returns (bool) {
    try identity.ownerOf(agentId) returns (address owner) {
        return owner == account;
    } catch {
        return false;
    }
}
