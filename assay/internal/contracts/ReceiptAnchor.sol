// SPDX-License-Identifier: MIT
pragma solidity ^0.8.24;

import {ECDSA} from "@openzeppelin/contracts/utils/cryptography/ECDSA.sol";
import {MerkleProof} from "@openzeppelin/contracts/utils/cryptography/MerkleProof.sol";
import {MessageHashUtils} from "@openzeppelin/contracts/utils/cryptography/MessageHashUtils.sol";
import {P256} from "@openzeppelin/contracts/utils/cryptography/P256.sol";
import {WebAuthn} from "@openzeppelin/contracts/utils/cryptography/WebAuthn.sol";
import {AgentOwners, owns} from "AgentOwners.sol";

/// Dates batches of inference receipts, and records who vouches for having asked.
///
/// Authority lies in signatures and not in senders, so anyone may pay for an
/// anchor or a co-signature. Nothing recorded is ever removed.
contract ReceiptAnchor {
    struct Key {
        bytes32 qx;
        bytes32 qy;
    }

    struct Batch {
        uint32 count;
        uint64 anchoredAt;
    }

    bytes32 public constant ANCHOR_TAG = keccak256("assay-anchor/0");

    AgentOwners public immutable identity;
    /// Whether a passkey must have verified its user, and not only seen a touch.
    bool public immutable requireUV;

    mapping(uint256 agentId => Key) public hostKeys;
    /// By agent, so that no host can block another by anchoring its root first.
    mapping(uint256 agentId => mapping(bytes32 root => Batch)) public anchors;
    mapping(bytes32 receiptHash => mapping(bytes32 keyHash => bool)) public cosigned;
    mapping(bytes32 receiptHash => mapping(address signer => bool)) public cosignedK;

    event HostKeySet(uint256 indexed agentId, bytes32 indexed keyHash, bytes32 qx, bytes32 qy);
    event Anchored(uint256 indexed agentId, bytes32 indexed root, uint32 count, bytes32 keyHash);
    event Cosigned(bytes32 indexed receiptHash, bytes32 indexed requesterKey, uint256 indexed agentId, bytes32 root);
    event CosignedK(bytes32 indexed receiptHash, address indexed signer, uint256 indexed agentId, bytes32 root);

    error NotAgentOwner();
    error InvalidPublicKey();
    error UnknownHost();
    error EmptyBatch();
    error RootAlreadyAnchored();
    error BadHostSignature();
    error ReceiptNotAnchored();
    error AlreadyCosigned();
    error BadCosignature();

    constructor(AgentOwners identityRegistry, bool userVerification) {
        identity = identityRegistry;
        requireUV = userVerification;
    }

    /// Sets the key that signs the agent's anchors from now on.
    function setHostKey(uint256 agentId, bytes32 qx, bytes32 qy) external {
        if (!owns(identity, msg.sender, agentId)) revert NotAgentOwner();
        if (!P256.isValidPublicKey(qx, qy)) revert InvalidPublicKey();
        hostKeys[agentId] = Key(qx, qy);
        emit HostKeySet(agentId, keyHashOf(qx, qy), qx, qy);
    }

    /// Records a batch, given the host's low-s signature of its anchorMessage.
    function anchor(uint256 agentId, bytes32 root, uint32 count, bytes32 r, bytes32 s) external {
        Key memory key = hostKeys[agentId];
        // One coordinate of a valid key may be zero, but never both.
        if ((key.qx | key.qy) == 0) revert UnknownHost();
        if (count == 0) revert EmptyBatch();
        if (isAnchored(agentId, root)) revert RootAlreadyAnchored();
        if (!P256.verify(sha256(anchorMessage(agentId, root, count)), r, s, key.qx, key.qy)) revert BadHostSignature();
        anchors[agentId][root] = Batch(count, uint64(block.timestamp));
        emit Anchored(agentId, root, count, keyHashOf(key.qx, key.qy));
    }

    /// Records a passkey's assertion whose challenge is the receipt's hash. Any
    /// key may do so: readers count only the one that the receipt names.
    function cosign(
        uint256 agentId,
        bytes32 receiptHash,
        bytes32[] calldata proof,
        bytes32 root,
        WebAuthn.WebAuthnAuth memory auth,
        bytes32 qx,
        bytes32 qy
    ) external {
        if (!verifyReceipt(agentId, receiptHash, proof, root)) revert ReceiptNotAnchored();
        bytes32 keyHash = keyHashOf(qx, qy);
        if (cosigned[receiptHash][keyHash]) revert AlreadyCosigned();
        if (!WebAuthn.verify(bytes.concat(receiptHash), auth, qx, qy, requireUV)) revert BadCosignature();
        cosigned[receiptHash][keyHash] = true;
        emit Cosigned(receiptHash, keyHash, agentId, root);
    }

    /// Records a wallet's EIP-191 signature of the receipt's hash.
    function cosignK(uint256 agentId, bytes32 receiptHash, bytes32[] calldata proof, bytes32 root, bytes memory signature)
        external
    {
        if (!verifyReceipt(agentId, receiptHash, proof, root)) revert ReceiptNotAnchored();
        (address signer, ECDSA.RecoverError failure,) =
            ECDSA.tryRecover(MessageHashUtils.toEthSignedMessageHash(receiptHash), signature);
        if (failure != ECDSA.RecoverError.NoError) revert BadCosignature();
        if (cosignedK[receiptHash][signer]) revert AlreadyCosigned();
        cosignedK[receiptHash][signer] = true;
        emit CosignedK(receiptHash, signer, agentId, root);
    }

    /// Whether the agent anchored this root and the receipt lies under it.
    function verifyReceipt(uint256 agentId, bytes32 receiptHash, bytes32[] calldata proof, bytes32 root)
        public
        view
        returns (bool)
    {
        return isAnchored(agentId, root) && MerkleProof.verifyCalldata(proof, root, leafOf(receiptHash));
    }

    /// What a host signs. It names the chain and this contract, so that a
    /// signature is good nowhere else.
    function anchorMessage(uint256 agentId, bytes32 root, uint32 count) public view returns (bytes memory) {
        return abi.encode(ANCHOR_TAG, block.chainid, address(this), agentId, root, count);
    }

    /// Hashed twice, so that no inner node can pass for a leaf.
    function leafOf(bytes32 receiptHash) public pure returns (bytes32) {
        return keccak256(bytes.concat(keccak256(bytes.concat(receiptHash))));
    }

    function keyHashOf(bytes32 qx, bytes32 qy) public pure returns (bytes32) {
        return keccak256(bytes.concat(qx, qy));
    }

    function isAnchored(uint256 agentId, bytes32 root) private view returns (bool) {
        return anchors[agentId][root].count != 0;
    }
}
