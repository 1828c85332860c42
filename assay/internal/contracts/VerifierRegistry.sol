// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {AgentOwners, owns} from "AgentOwners.sol";

struct Grade {
    bytes32 model;
    bytes32 hostKey;
    bytes32 checks;
    uint32 passed;
    uint32 total;
    uint16 ciLowBps;
    uint16 ciHighBps;
    bytes32 refModel;
    bytes32 evidence;
    uint64 t;
}

/// Keeps each verifier's newest grade of each host of each model.
///
/// Anyone with an ERC-8004 identity may post. The registry trusts none of them:
/// a reader names the verifiers whose grades count.
contract VerifierRegistry {
    uint16 private constant WHOLE_BPS = 10_000;

    AgentOwners public immutable identity;
    /// Zero for an address that never registered, so agent 0 can never post.
    mapping(address verifier => uint256) public verifierAgentId;
    mapping(address verifier => mapping(bytes32 model => mapping(bytes32 hostKey => Grade))) private grades;

    event VerifierRegistered(address indexed verifier, uint256 indexed agentId);
    event GradePosted(
        address indexed verifier,
        uint256 indexed verifierAgentId,
        bytes32 indexed model,
        bytes32 hostKey,
        uint32 passed,
        uint32 total,
        uint16 ciLowBps,
        uint16 ciHighBps,
        bytes32 checks,
        bytes32 refModel,
        bytes32 evidence,
        uint64 t
    );

    error NotAgentOwner();
    error NotVerifier();
    error BadCounts();
    error BadInterval();
    error FutureTimestamp();
    error StaleGrade();

    constructor(AgentOwners identityRegistry) {
        identity = identityRegistry;
    }

    /// Ties the sender to an agent that it owns, in place of any earlier one.
    function registerVerifier(uint256 agentId) external {
        if (!owns(identity, msg.sender, agentId)) revert NotAgentOwner();
        verifierAgentId[msg.sender] = agentId;
        emit VerifierRegistered(msg.sender, agentId);
    }

    /// Replaces the sender's grade of this model and host with a newer one.
    function postGrade(Grade memory g) external {
        uint256 agentId = verifierAgentId[msg.sender];
        if (agentId == 0 || !owns(identity, msg.sender, agentId)) revert NotVerifier();
        if (g.total == 0 || g.passed > g.total) revert BadCounts();
        if (g.ciLowBps > g.ciHighBps || g.ciHighBps > WHOLE_BPS) revert BadInterval();
        if (g.t > block.timestamp) revert FutureTimestamp();
        if (g.t <= grades[msg.sender][g.model][g.hostKey].t) revert StaleGrade();
        grades[msg.sender][g.model][g.hostKey] = g;
        announce(g, agentId);
    }

    /// The newest grade among the trusted verifiers, and whose it is. The first
    /// listed wins a tie. With no grade, everything is zero.
    function gradeOf(bytes32 model, bytes32 hostKey, address[] calldata trusted)
        external
        view
        returns (Grade memory grade, address by)
    {
        for (uint256 i; i < trusted.length; ++i) {
            Grade storage candidate = grades[trusted[i]][model][hostKey];
            if (candidate.t > grade.t) (grade, by) = (candidate, trusted[i]);
        }
    }

    function latestGrade(address verifier, bytes32 model, bytes32 hostKey) external view returns (Grade memory) {
        return grades[verifier][model][hostKey];
    }

    // Apart from postGrade because twelve arguments all but fill the stack.
    function announce(Grade memory g, uint256 agentId) private {
        emit GradePosted(
            msg.sender, agentId, g.model, g.hostKey, g.passed, g.total, g.ciLowBps, g.ciHighBps, g.checks, g.refModel, g.evidence, g.t
        );
    }
}
