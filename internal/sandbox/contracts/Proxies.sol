// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {IERC20Permit} from "@openzeppelin/contracts/token/ERC20/extensions/IERC20Permit.sol";

struct TokenPermissions {
    address token;
    uint256 amount;
}

struct Permit {
    TokenPermissions permitted;
    uint256 nonce;
    uint256 deadline;
}

struct Destination {
    address to;
    uint256 amount;
}

/// An EIP-2612 permit that lets Permit2 spend the owner's tokens.
struct Approval {
    uint256 value;
    uint256 deadline;
    bytes32 r;
    bytes32 s;
    uint8 v;
}

interface Permit2 {
    function permitWitnessTransferFrom(
        Permit memory permit,
        Destination memory destination,
        address owner,
        bytes32 witness,
        string memory witnessType,
        bytes memory signature
    ) external;
}

/// What the stand-ins for x402's two Permit2 proxies share. They have the selectors and events of the real ones.
abstract contract Proxy {
    Permit2 public constant PERMIT2 = Permit2(0x000000000022D473030F116dDEE9F6B43aC78BA3);
    string internal constant TYPE_PREFIX = "Witness witness)TokenPermissions(address token,uint256 amount)";

    event Settled();
    event SettledWithPermit();

    error InvalidAmount();
    error InvalidDestination();
    error PaymentTooEarly();
    error Permit2612AmountMismatch();

    /// A refused approval is passed over, since the allowance may be in place already.
    function approve(Approval memory a, Permit memory permit, address owner) internal {
        require(a.value == permit.permitted.amount, Permit2612AmountMismatch());
        try IERC20Permit(permit.permitted.token).permit(owner, address(PERMIT2), a.value, a.deadline, a.v, a.r, a.s) {} catch {}
    }

    function destination(address to, uint256 amount, uint256 validAfter) internal view returns (Destination memory) {
        require(amount != 0, InvalidAmount());
        require(to != address(0), InvalidDestination());
        require(block.timestamp >= validAfter, PaymentTooEarly());
        return Destination(to, amount);
    }
}

/// Moves the whole permitted amount, for anyone who holds the signature.
contract ExactProxy is Proxy {
    string private constant WITNESS = "Witness(address to,uint256 validAfter)";

    struct Witness {
        address to;
        uint256 validAfter;
    }

    function settle(Permit memory permit, address owner, Witness memory witness, bytes memory signature) external {
        move(permit, owner, witness, signature);
        emit Settled();
    }

    function settleWithPermit(Approval memory a, Permit memory permit, address owner, Witness memory witness, bytes memory signature)
        external
    {
        approve(a, permit, owner);
        move(permit, owner, witness, signature);
        emit SettledWithPermit();
    }

    function move(Permit memory permit, address owner, Witness memory witness, bytes memory signature) private {
        Destination memory to = destination(witness.to, permit.permitted.amount, witness.validAfter);
        bytes32 hash = keccak256(abi.encode(keccak256(bytes(WITNESS)), witness));
        PERMIT2.permitWitnessTransferFrom(permit, to, owner, hash, string.concat(TYPE_PREFIX, WITNESS), signature);
    }
}

/// Moves any part of the permitted amount, for the facilitator that the owner named.
contract UptoProxy is Proxy {
    string private constant WITNESS = "Witness(address to,address facilitator,uint256 validAfter)";

    struct Witness {
        address to;
        address facilitator;
        uint256 validAfter;
    }

    error AmountExceedsPermitted();
    error UnauthorizedFacilitator();

    function settle(Permit memory permit, uint256 amount, address owner, Witness memory witness, bytes memory signature) external {
        move(permit, amount, owner, witness, signature);
        emit Settled();
    }

    function settleWithPermit(
        Approval memory a,
        Permit memory permit,
        uint256 amount,
        address owner,
        Witness memory witness,
        bytes memory signature
    ) external {
        approve(a, permit, owner);
        move(permit, amount, owner, witness, signature);
        emit SettledWithPermit();
    }

    function move(Permit memory permit, uint256 amount, address owner, Witness memory witness, bytes memory signature) private {
        require(amount <= permit.permitted.amount, AmountExceedsPermitted());
        require(msg.sender == witness.facilitator, UnauthorizedFacilitator());
        Destination memory to = destination(witness.to, amount, witness.validAfter);
        bytes32 hash = keccak256(abi.encode(keccak256(bytes(WITNESS)), witness));
        PERMIT2.permitWitnessTransferFrom(permit, to, owner, hash, string.concat(TYPE_PREFIX, WITNESS), signature);
    }
}
