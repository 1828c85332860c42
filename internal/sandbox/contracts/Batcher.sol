// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Address} from "@openzeppelin/contracts/utils/Address.sol";

/// Does many things in one transaction. It sits at Multicall3's address and
/// answers the one call of that contract which the official facilitator makes.
contract Batcher {
    struct Call {
        address target;
        bytes callData;
    }

    struct Result {
        bool success;
        bytes returnData;
    }

    function tryAggregate(bool requireSuccess, Call[] calldata calls) external returns (Result[] memory results) {
        results = new Result[](calls.length);
        for (uint256 i = 0; i < calls.length; i++) {
            (bool success, bytes memory data) = calls[i].target.call(calls[i].callData);
            if (requireSuccess) Address.verifyCallResult(success, data);
            results[i] = Result(success, data);
        }
    }

    /// Shares the ether sent equally among the addresses.
    function share(address payable[] calldata to) external payable {
        for (uint256 i = 0; i < to.length; i++) {
            Address.sendValue(to[i], msg.value / to.length);
        }
    }
}
