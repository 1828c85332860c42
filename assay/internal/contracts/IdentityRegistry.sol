// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {ERC721} from "@openzeppelin/contracts/token/ERC721/ERC721.sol";

/// As much of an ERC-8004 identity registry as Assay uses, for chains that have
/// none. Like the official one, it numbers agents from 0.
contract IdentityRegistry is ERC721("Agent identity", "AGENT") {
    string[] private uris;

    event Registered(uint256 indexed agentId, string agentURI, address indexed owner);

    function register(string calldata agentURI) external returns (uint256 agentId) {
        agentId = uris.length;
        uris.push(agentURI);
        _mint(msg.sender, agentId);
        emit Registered(agentId, agentURI, msg.sender);
    }

    function tokenURI(uint256 agentId) public view override returns (string memory) {
        _requireOwned(agentId);
        return uris[agentId];
    }
}
