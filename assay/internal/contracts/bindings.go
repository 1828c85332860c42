// Code generated via abigen V2 - DO NOT EDIT.
// This file is a generated binding and any manual changes will be lost.

package contracts

import (
	"bytes"
	"errors"
	"math/big"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/accounts/abi/bind/v2"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
)

// Reference imports to suppress errors if they are not otherwise used.
var (
	_ = bytes.Equal
	_ = errors.New
	_ = big.NewInt
	_ = common.Big1
	_ = types.BloomLookup
	_ = abi.ConvertType
)

// Grade is an auto generated low-level Go binding around an user-defined struct.
type Grade struct {
	Model     [32]byte
	HostKey   [32]byte
	Checks    [32]byte
	Passed    uint32
	Total     uint32
	CiLowBps  uint16
	CiHighBps uint16
	RefModel  [32]byte
	Evidence  [32]byte
	T         uint64
}

// WebAuthnWebAuthnAuth is an auto generated low-level Go binding around an user-defined struct.
type WebAuthnWebAuthnAuth struct {
	R                 [32]byte
	S                 [32]byte
	ChallengeIndex    *big.Int
	TypeIndex         *big.Int
	AuthenticatorData []byte
	ClientDataJSON    string
}

// IdentityRegistryMetaData contains all meta data concerning the IdentityRegistry contract.
var IdentityRegistryMetaData = bind.MetaData{
	ABI: "[{\"inputs\":[{\"internalType\":\"address\",\"name\":\"sender\",\"type\":\"address\"},{\"internalType\":\"uint256\",\"name\":\"tokenId\",\"type\":\"uint256\"},{\"internalType\":\"address\",\"name\":\"owner\",\"type\":\"address\"}],\"name\":\"ERC721IncorrectOwner\",\"type\":\"error\"},{\"inputs\":[{\"internalType\":\"address\",\"name\":\"operator\",\"type\":\"address\"},{\"internalType\":\"uint256\",\"name\":\"tokenId\",\"type\":\"uint256\"}],\"name\":\"ERC721InsufficientApproval\",\"type\":\"error\"},{\"inputs\":[{\"internalType\":\"address\",\"name\":\"approver\",\"type\":\"address\"}],\"name\":\"ERC721InvalidApprover\",\"type\":\"error\"},{\"inputs\":[{\"internalType\":\"address\",\"name\":\"operator\",\"type\":\"address\"}],\"name\":\"ERC721InvalidOperator\",\"type\":\"error\"},{\"inputs\":[{\"internalType\":\"address\",\"name\":\"owner\",\"type\":\"address\"}],\"name\":\"ERC721InvalidOwner\",\"type\":\"error\"},{\"inputs\":[{\"internalType\":\"address\",\"name\":\"receiver\",\"type\":\"address\"}],\"name\":\"ERC721InvalidReceiver\",\"type\":\"error\"},{\"inputs\":[{\"internalType\":\"address\",\"name\":\"sender\",\"type\":\"address\"}],\"name\":\"ERC721InvalidSender\",\"type\":\"error\"},{\"inputs\":[{\"internalType\":\"uint256\",\"name\":\"tokenId\",\"type\":\"uint256\"}],\"name\":\"ERC721NonexistentToken\",\"type\":\"error\"},{\"anonymous\":false,\"inputs\":[{\"indexed\":true,\"internalType\":\"address\",\"name\":\"owner\",\"type\":\"address\"},{\"indexed\":true,\"internalType\":\"address\",\"name\":\"approved\",\"type\":\"address\"},{\"indexed\":true,\"internalType\":\"uint256\",\"name\":\"tokenId\",\"type\":\"uint256\"}],\"name\":\"Approval\",\"type\":\"event\"},{\"anonymous\":false,\"inputs\":[{\"indexed\":true,\"internalType\":\"address\",\"name\":\"owner\",\"type\":\"address\"},{\"indexed\":true,\"internalType\":\"address\",\"name\":\"operator\",\"type\":\"address\"},{\"indexed\":false,\"internalType\":\"bool\",\"name\":\"approved\",\"type\":\"bool\"}],\"name\":\"ApprovalForAll\",\"type\":\"event\"},{\"anonymous\":false,\"inputs\":[{\"indexed\":true,\"internalType\":\"uint256\",\"name\":\"agentId\",\"type\":\"uint256\"},{\"indexed\":false,\"internalType\":\"string\",\"name\":\"agentURI\",\"type\":\"string\"},{\"indexed\":true,\"internalType\":\"address\",\"name\":\"owner\",\"type\":\"address\"}],\"name\":\"Registered\",\"type\":\"event\"},{\"anonymous\":false,\"inputs\":[{\"indexed\":true,\"internalType\":\"address\",\"name\":\"from\",\"type\":\"address\"},{\"indexed\":true,\"internalType\":\"address\",\"name\":\"to\",\"type\":\"address\"},{\"indexed\":true,\"internalType\":\"uint256\",\"name\":\"tokenId\",\"type\":\"uint256\"}],\"name\":\"Transfer\",\"type\":\"event\"},{\"inputs\":[{\"internalType\":\"address\",\"name\":\"to\",\"type\":\"address\"},{\"internalType\":\"uint256\",\"name\":\"tokenId\",\"type\":\"uint256\"}],\"name\":\"approve\",\"outputs\":[],\"stateMutability\":\"nonpayable\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"address\",\"name\":\"owner\",\"type\":\"address\"}],\"name\":\"balanceOf\",\"outputs\":[{\"internalType\":\"uint256\",\"name\":\"\",\"type\":\"uint256\"}],\"stateMutability\":\"view\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"uint256\",\"name\":\"tokenId\",\"type\":\"uint256\"}],\"name\":\"getApproved\",\"outputs\":[{\"internalType\":\"address\",\"name\":\"\",\"type\":\"address\"}],\"stateMutability\":\"view\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"address\",\"name\":\"owner\",\"type\":\"address\"},{\"internalType\":\"address\",\"name\":\"operator\",\"type\":\"address\"}],\"name\":\"isApprovedForAll\",\"outputs\":[{\"internalType\":\"bool\",\"name\":\"\",\"type\":\"bool\"}],\"stateMutability\":\"view\",\"type\":\"function\"},{\"inputs\":[],\"name\":\"name\",\"outputs\":[{\"internalType\":\"string\",\"name\":\"\",\"type\":\"string\"}],\"stateMutability\":\"view\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"uint256\",\"name\":\"tokenId\",\"type\":\"uint256\"}],\"name\":\"ownerOf\",\"outputs\":[{\"internalType\":\"address\",\"name\":\"\",\"type\":\"address\"}],\"stateMutability\":\"view\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"string\",\"name\":\"agentURI\",\"type\":\"string\"}],\"name\":\"register\",\"outputs\":[{\"internalType\":\"uint256\",\"name\":\"agentId\",\"type\":\"uint256\"}],\"stateMutability\":\"nonpayable\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"address\",\"name\":\"from\",\"type\":\"address\"},{\"internalType\":\"address\",\"name\":\"to\",\"type\":\"address\"},{\"internalType\":\"uint256\",\"name\":\"tokenId\",\"type\":\"uint256\"}],\"name\":\"safeTransferFrom\",\"outputs\":[],\"stateMutability\":\"nonpayable\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"address\",\"name\":\"from\",\"type\":\"address\"},{\"internalType\":\"address\",\"name\":\"to\",\"type\":\"address\"},{\"internalType\":\"uint256\",\"name\":\"tokenId\",\"type\":\"uint256\"},{\"internalType\":\"bytes\",\"name\":\"data\",\"type\":\"bytes\"}],\"name\":\"safeTransferFrom\",\"outputs\":[],\"stateMutability\":\"nonpayable\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"address\",\"name\":\"operator\",\"type\":\"address\"},{\"internalType\":\"bool\",\"name\":\"approved\",\"type\":\"bool\"}],\"name\":\"setApprovalForAll\",\"outputs\":[],\"stateMutability\":\"nonpayable\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"bytes4\",\"name\":\"interfaceId\",\"type\":\"bytes4\"}],\"name\":\"supportsInterface\",\"outputs\":[{\"internalType\":\"bool\",\"name\":\"\",\"type\":\"bool\"}],\"stateMutability\":\"view\",\"type\":\"function\"},{\"inputs\":[],\"name\":\"symbol\",\"outputs\":[{\"internalType\":\"string\",\"name\":\"\",\"type\":\"string\"}],\"stateMutability\":\"view\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"uint256\",\"name\":\"agentId\",\"type\":\"uint256\"}],\"name\":\"tokenURI\",\"outputs\":[{\"internalType\":\"string\",\"name\":\"\",\"type\":\"string\"}],\"stateMutability\":\"view\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"address\",\"name\":\"from\",\"type\":\"address\"},{\"internalType\":\"address\",\"name\":\"to\",\"type\":\"address\"},{\"internalType\":\"uint256\",\"name\":\"tokenId\",\"type\":\"uint256\"}],\"name\":\"transferFrom\",\"outputs\":[],\"stateMutability\":\"nonpayable\",\"type\":\"function\"}]",
	ID:  "IdentityRegistry",
	Bin: "0x608060405234801561000f575f5ffd5b506040518060400160405280600e81526020016d4167656e74206964656e7469747960901b815250604051806040016040528060058152602001641051d1539560da1b815250815f9081610063919061011b565b506001610070828261011b565b5050506101d9565b634e487b7160e01b5f52604160045260245ffd5b600181811c908216806100a057607f821691505b6020821081036100be57634e487b7160e01b5f52602260045260245ffd5b50919050565b601f821115610116578282111561011657805f5260205f20601f840160051c60208510156100ef57505f5b90810190601f840160051c035f5b81811015610112575f838201556001016100fd565b5050505b505050565b81516001600160401b0381111561013457610134610078565b61014881610142845461008c565b846100c4565b6020601f82116001811461017a575f83156101635750848201515b5f19600385901b1c1916600184901b1784556101d2565b5f84815260208120601f198516915b828110156101a95787850151825560209485019460019092019101610189565b50848210156101c657868401515f19600387901b60f8161c191681555b505060018360011b0184555b5050505050565b610ffb806101e65f395ff3fe608060405234801561000f575f5ffd5b50600436106100e5575f3560e01c806370a0823111610088578063b88d4fde11610063578063b88d4fde146101db578063c87b56dd146101ee578063e985e9c514610201578063f2c298be14610214575f5ffd5b806370a082311461019f57806395d89b41146101c0578063a22cb465146101c8575f5ffd5b8063095ea7b3116100c3578063095ea7b31461015157806323b872dd1461016657806342842e0e146101795780636352211e1461018c575f5ffd5b806301ffc9a7146100e957806306fdde0314610111578063081812fc14610126575b5f5ffd5b6100fc6100f7366004610b4a565b610227565b60405190151581526020015b60405180910390f35b610119610278565b6040516101089190610b9a565b610139610134366004610bac565b610307565b6040516001600160a01b039091168152602001610108565b61016461015f366004610bde565b61032e565b005b610164610174366004610c06565b61033d565b610164610187366004610c06565b6103cb565b61013961019a366004610bac565b6103ea565b6101b26101ad366004610c40565b6103f4565b604051908152602001610108565b610119610439565b6101646101d6366004610c59565b610448565b6101646101e9366004610ca6565b610453565b6101196101fc366004610bac565b61046b565b6100fc61020f366004610d83565b610520565b6101b2610222366004610db4565b61054d565b5f6001600160e01b031982166380ac58cd60e01b148061025757506001600160e01b03198216635b5e139f60e01b145b8061027257506301ffc9a760e01b6001600160e01b03198316145b92915050565b60605f805461028690610e22565b80601f01602080910402602001604051908101604052809291908181526020018280546102b290610e22565b80156102fd5780601f106102d4576101008083540402835291602001916102fd565b820191905f5260205f20905b8154815290600101906020018083116102e057829003601f168201915b5050505050905090565b5f610311826105df565b505f828152600460205260409020546001600160a01b0316610272565b610339828233610617565b5050565b6001600160a01b03821661036b57604051633250574960e11b81525f60048201526024015b60405180910390fd5b5f610377838333610624565b9050836001600160a01b0316816001600160a01b0316146103c5576040516364283d7b60e01b81526001600160a01b0380861660048301526024820184905282166044820152606401610362565b50505050565b6103e583838360405180602001604052805f815250610453565b505050565b5f610272826105df565b5f6001600160a01b03821661041e576040516322718ad960e21b81525f6004820152602401610362565b506001600160a01b03165f9081526003602052604090205490565b60606001805461028690610e22565b610339338383610716565b61045e84848461033d565b6103c533858585856107dd565b6060610476826105df565b506006828154811061048a5761048a610e5a565b905f5260205f2001805461049d90610e22565b80601f01602080910402602001604051908101604052809291908181526020018280546104c990610e22565b80156105145780601f106104eb57610100808354040283529160200191610514565b820191905f5260205f20905b8154815290600101906020018083116104f757829003601f168201915b50505050509050919050565b6001600160a01b039182165f90815260056020908152604080832093909416825291909152205460ff1690565b600680546001810182555f919091527ff652222313e28459528d920b65115c16c04f3efc82aaedc97be59f3f377c0d3f810161058a838583610ebc565b506105953382610905565b336001600160a01b0316817fca52e62c367d81bb2e328eb795f7c7ba24afb478408a26c0e201d155c449bc4a85856040516105d1929190610f76565b60405180910390a392915050565b5f818152600260205260408120546001600160a01b03168061027257604051637e27328960e01b815260048101849052602401610362565b6103e58383836001610966565b5f828152600260205260408120546001600160a01b039081169083161561065057610650818486610a6a565b6001600160a01b0381161561068a5761066b5f855f5f610966565b6001600160a01b0381165f90815260036020526040902080545f190190555b6001600160a01b038516156106b8576001600160a01b0385165f908152600360205260409020805460010190555b5f8481526002602052604080822080546001600160a01b0319166001600160a01b0389811691821790925591518793918516917fddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef91a4949350505050565b6001600160a01b03831661073f5760405163a9fbf51f60e01b81525f6004820152602401610362565b6001600160a01b03821661077157604051630b61174360e31b81526001600160a01b0383166004820152602401610362565b6001600160a01b038381165f81815260056020908152604080832094871680845294825291829020805460ff191686151590811790915591519182527f17307eab39ab6107e8899845ad3d59bd9653f200f220920489ca2b5937696c31910160405180910390a3505050565b6001600160a01b0383163b156108fe57604051630a85bd0160e11b81526001600160a01b0384169063150b7a029061081f908890889087908790600401610fa4565b6020604051808303815f875af1925050508015610859575060408051601f3d908101601f1916820190925261085691810190610fe0565b60015b6108c0573d808015610886576040519150601f19603f3d011682016040523d82523d5f602084013e61088b565b606091505b5080515f036108b857604051633250574960e11b81526001600160a01b0385166004820152602401610362565b805160208201fd5b6001600160e01b03198116630a85bd0160e11b146108fc57604051633250574960e11b81526001600160a01b0385166004820152602401610362565b505b5050505050565b6001600160a01b03821661092e57604051633250574960e11b81525f6004820152602401610362565b5f61093a83835f610624565b90506001600160a01b038116156103e5576040516339e3563760e11b81525f6004820152602401610362565b808061097a57506001600160a01b03821615155b15610a3b575f610989846105df565b90506001600160a01b038316158015906109b55750826001600160a01b0316816001600160a01b031614155b80156109c857506109c68184610520565b155b156109f15760405163a9fbf51f60e01b81526001600160a01b0384166004820152602401610362565b8115610a395783856001600160a01b0316826001600160a01b03167f8c5be1e5ebec7d5bd14f71427d1e84f3dd0314c0f7b2291e5b200ac8c7c3b92560405160405180910390a45b505b50505f90815260046020526040902080546001600160a01b0319166001600160a01b0392909216919091179055565b610a75838383610ace565b6103e5576001600160a01b038316610aa357604051637e27328960e01b815260048101829052602401610362565b60405163177e802f60e01b81526001600160a01b038316600482015260248101829052604401610362565b5f6001600160a01b03831615801590610b2a5750826001600160a01b0316846001600160a01b03161480610b075750610b078484610520565b80610b2a57505f828152600460205260409020546001600160a01b038481169116145b949350505050565b6001600160e01b031981168114610b47575f5ffd5b50565b5f60208284031215610b5a575f5ffd5b8135610b6581610b32565b9392505050565b5f81518084528060208401602086015e5f602082860101526020601f19601f83011685010191505092915050565b602081525f610b656020830184610b6c565b5f60208284031215610bbc575f5ffd5b5035919050565b80356001600160a01b0381168114610bd9575f5ffd5b919050565b5f5f60408385031215610bef575f5ffd5b610bf883610bc3565b946020939093013593505050565b5f5f5f60608486031215610c18575f5ffd5b610c2184610bc3565b9250610c2f60208501610bc3565b929592945050506040919091013590565b5f60208284031215610c50575f5ffd5b610b6582610bc3565b5f5f60408385031215610c6a575f5ffd5b610c7383610bc3565b915060208301358015158114610c87575f5ffd5b809150509250929050565b634e487b7160e01b5f52604160045260245ffd5b5f5f5f5f60808587031215610cb9575f5ffd5b610cc285610bc3565b9350610cd060208601610bc3565b925060408501359150606085013567ffffffffffffffff811115610cf2575f5ffd5b8501601f81018713610d02575f5ffd5b803567ffffffffffffffff811115610d1c57610d1c610c92565b604051601f8201601f19908116603f0116810167ffffffffffffffff81118282101715610d4b57610d4b610c92565b604052818152828201602001891015610d62575f5ffd5b816020840160208301375f6020838301015280935050505092959194509250565b5f5f60408385031215610d94575f5ffd5b610d9d83610bc3565b9150610dab60208401610bc3565b90509250929050565b5f5f60208385031215610dc5575f5ffd5b823567ffffffffffffffff811115610ddb575f5ffd5b8301601f81018513610deb575f5ffd5b803567ffffffffffffffff811115610e01575f5ffd5b856020828401011115610e12575f5ffd5b6020919091019590945092505050565b600181811c90821680610e3657607f821691505b602082108103610e5457634e487b7160e01b5f52602260045260245ffd5b50919050565b634e487b7160e01b5f52603260045260245ffd5b601f8211156103e557828211156103e557805f5260205f20601f840160051c6020851015610e9957505f5b90810190601f840160051c035f5b818110156108fc575f83820155600101610ea7565b67ffffffffffffffff831115610ed457610ed4610c92565b610ee883610ee28354610e22565b83610e6e565b5f601f841160018114610f19575f8515610f025750838201355b5f19600387901b1c1916600186901b1783556108fe565b5f83815260208120601f198716915b82811015610f485786850135825560209485019460019092019101610f28565b5086821015610f64575f1960f88860031b161c19848701351681555b505060018560011b0183555050505050565b60208152816020820152818360408301375f818301604090810191909152601f909201601f19160101919050565b6001600160a01b03858116825284166020820152604081018390526080606082018190525f90610fd690830184610b6c565b9695505050505050565b5f60208284031215610ff0575f5ffd5b8151610b6581610b3256",
}

// IdentityRegistry is an auto generated Go binding around an Ethereum contract.
type IdentityRegistry struct {
	abi abi.ABI
}

// GetABI returns the ABI associated with this contract binding.
func (c *IdentityRegistry) GetABI() abi.ABI {
	return c.abi
}

// NewIdentityRegistry creates a new instance of IdentityRegistry.
func NewIdentityRegistry() *IdentityRegistry {
	parsed, err := IdentityRegistryMetaData.ParseABI()
	if err != nil {
		panic(errors.New("invalid ABI: " + err.Error()))
	}
	return &IdentityRegistry{abi: *parsed}
}

// Instance creates a wrapper for a deployed contract instance at the given address.
// Use this to create the instance object passed to abigen v2 library functions Call, Transact, etc.
func (c *IdentityRegistry) Instance(backend bind.ContractBackend, addr common.Address) *bind.BoundContract {
	return bind.NewBoundContract(addr, c.abi, backend, backend, backend)
}

// PackApprove is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x095ea7b3.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function approve(address to, uint256 tokenId) returns()
func (identityRegistry *IdentityRegistry) PackApprove(to common.Address, tokenId *big.Int) []byte {
	enc, err := identityRegistry.abi.Pack("approve", to, tokenId)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackApprove is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x095ea7b3.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function approve(address to, uint256 tokenId) returns()
func (identityRegistry *IdentityRegistry) TryPackApprove(to common.Address, tokenId *big.Int) ([]byte, error) {
	return identityRegistry.abi.Pack("approve", to, tokenId)
}

// PackBalanceOf is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x70a08231.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function balanceOf(address owner) view returns(uint256)
func (identityRegistry *IdentityRegistry) PackBalanceOf(owner common.Address) []byte {
	enc, err := identityRegistry.abi.Pack("balanceOf", owner)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackBalanceOf is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x70a08231.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function balanceOf(address owner) view returns(uint256)
func (identityRegistry *IdentityRegistry) TryPackBalanceOf(owner common.Address) ([]byte, error) {
	return identityRegistry.abi.Pack("balanceOf", owner)
}

// UnpackBalanceOf is the Go binding that unpacks the parameters returned
// from invoking the contract method with ID 0x70a08231.
//
// Solidity: function balanceOf(address owner) view returns(uint256)
func (identityRegistry *IdentityRegistry) UnpackBalanceOf(data []byte) (*big.Int, error) {
	out, err := identityRegistry.abi.Unpack("balanceOf", data)
	if err != nil {
		return new(big.Int), err
	}
	out0 := abi.ConvertType(out[0], new(big.Int)).(*big.Int)
	return out0, nil
}

// PackGetApproved is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x081812fc.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function getApproved(uint256 tokenId) view returns(address)
func (identityRegistry *IdentityRegistry) PackGetApproved(tokenId *big.Int) []byte {
	enc, err := identityRegistry.abi.Pack("getApproved", tokenId)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackGetApproved is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x081812fc.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function getApproved(uint256 tokenId) view returns(address)
func (identityRegistry *IdentityRegistry) TryPackGetApproved(tokenId *big.Int) ([]byte, error) {
	return identityRegistry.abi.Pack("getApproved", tokenId)
}

// UnpackGetApproved is the Go binding that unpacks the parameters returned
// from invoking the contract method with ID 0x081812fc.
//
// Solidity: function getApproved(uint256 tokenId) view returns(address)
func (identityRegistry *IdentityRegistry) UnpackGetApproved(data []byte) (common.Address, error) {
	out, err := identityRegistry.abi.Unpack("getApproved", data)
	if err != nil {
		return *new(common.Address), err
	}
	out0 := *abi.ConvertType(out[0], new(common.Address)).(*common.Address)
	return out0, nil
}

// PackIsApprovedForAll is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xe985e9c5.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function isApprovedForAll(address owner, address operator) view returns(bool)
func (identityRegistry *IdentityRegistry) PackIsApprovedForAll(owner common.Address, operator common.Address) []byte {
	enc, err := identityRegistry.abi.Pack("isApprovedForAll", owner, operator)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackIsApprovedForAll is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xe985e9c5.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function isApprovedForAll(address owner, address operator) view returns(bool)
func (identityRegistry *IdentityRegistry) TryPackIsApprovedForAll(owner common.Address, operator common.Address) ([]byte, error) {
	return identityRegistry.abi.Pack("isApprovedForAll", owner, operator)
}

// UnpackIsApprovedForAll is the Go binding that unpacks the parameters returned
// from invoking the contract method with ID 0xe985e9c5.
//
// Solidity: function isApprovedForAll(address owner, address operator) view returns(bool)
func (identityRegistry *IdentityRegistry) UnpackIsApprovedForAll(data []byte) (bool, error) {
	out, err := identityRegistry.abi.Unpack("isApprovedForAll", data)
	if err != nil {
		return *new(bool), err
	}
	out0 := *abi.ConvertType(out[0], new(bool)).(*bool)
	return out0, nil
}

// PackName is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x06fdde03.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function name() view returns(string)
func (identityRegistry *IdentityRegistry) PackName() []byte {
	enc, err := identityRegistry.abi.Pack("name")
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackName is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x06fdde03.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function name() view returns(string)
func (identityRegistry *IdentityRegistry) TryPackName() ([]byte, error) {
	return identityRegistry.abi.Pack("name")
}

// UnpackName is the Go binding that unpacks the parameters returned
// from invoking the contract method with ID 0x06fdde03.
//
// Solidity: function name() view returns(string)
func (identityRegistry *IdentityRegistry) UnpackName(data []byte) (string, error) {
	out, err := identityRegistry.abi.Unpack("name", data)
	if err != nil {
		return *new(string), err
	}
	out0 := *abi.ConvertType(out[0], new(string)).(*string)
	return out0, nil
}

// PackOwnerOf is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x6352211e.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function ownerOf(uint256 tokenId) view returns(address)
func (identityRegistry *IdentityRegistry) PackOwnerOf(tokenId *big.Int) []byte {
	enc, err := identityRegistry.abi.Pack("ownerOf", tokenId)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackOwnerOf is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x6352211e.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function ownerOf(uint256 tokenId) view returns(address)
func (identityRegistry *IdentityRegistry) TryPackOwnerOf(tokenId *big.Int) ([]byte, error) {
	return identityRegistry.abi.Pack("ownerOf", tokenId)
}

// UnpackOwnerOf is the Go binding that unpacks the parameters returned
// from invoking the contract method with ID 0x6352211e.
//
// Solidity: function ownerOf(uint256 tokenId) view returns(address)
func (identityRegistry *IdentityRegistry) UnpackOwnerOf(data []byte) (common.Address, error) {
	out, err := identityRegistry.abi.Unpack("ownerOf", data)
	if err != nil {
		return *new(common.Address), err
	}
	out0 := *abi.ConvertType(out[0], new(common.Address)).(*common.Address)
	return out0, nil
}

// PackRegister is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xf2c298be.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function register(string agentURI) returns(uint256 agentId)
func (identityRegistry *IdentityRegistry) PackRegister(agentURI string) []byte {
	enc, err := identityRegistry.abi.Pack("register", agentURI)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackRegister is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xf2c298be.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function register(string agentURI) returns(uint256 agentId)
func (identityRegistry *IdentityRegistry) TryPackRegister(agentURI string) ([]byte, error) {
	return identityRegistry.abi.Pack("register", agentURI)
}

// UnpackRegister is the Go binding that unpacks the parameters returned
// from invoking the contract method with ID 0xf2c298be.
//
// Solidity: function register(string agentURI) returns(uint256 agentId)
func (identityRegistry *IdentityRegistry) UnpackRegister(data []byte) (*big.Int, error) {
	out, err := identityRegistry.abi.Unpack("register", data)
	if err != nil {
		return new(big.Int), err
	}
	out0 := abi.ConvertType(out[0], new(big.Int)).(*big.Int)
	return out0, nil
}

// PackSafeTransferFrom is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x42842e0e.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function safeTransferFrom(address from, address to, uint256 tokenId) returns()
func (identityRegistry *IdentityRegistry) PackSafeTransferFrom(from common.Address, to common.Address, tokenId *big.Int) []byte {
	enc, err := identityRegistry.abi.Pack("safeTransferFrom", from, to, tokenId)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackSafeTransferFrom is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x42842e0e.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function safeTransferFrom(address from, address to, uint256 tokenId) returns()
func (identityRegistry *IdentityRegistry) TryPackSafeTransferFrom(from common.Address, to common.Address, tokenId *big.Int) ([]byte, error) {
	return identityRegistry.abi.Pack("safeTransferFrom", from, to, tokenId)
}

// PackSafeTransferFrom0 is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xb88d4fde.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function safeTransferFrom(address from, address to, uint256 tokenId, bytes data) returns()
func (identityRegistry *IdentityRegistry) PackSafeTransferFrom0(from common.Address, to common.Address, tokenId *big.Int, data []byte) []byte {
	enc, err := identityRegistry.abi.Pack("safeTransferFrom0", from, to, tokenId, data)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackSafeTransferFrom0 is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xb88d4fde.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function safeTransferFrom(address from, address to, uint256 tokenId, bytes data) returns()
func (identityRegistry *IdentityRegistry) TryPackSafeTransferFrom0(from common.Address, to common.Address, tokenId *big.Int, data []byte) ([]byte, error) {
	return identityRegistry.abi.Pack("safeTransferFrom0", from, to, tokenId, data)
}

// PackSetApprovalForAll is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xa22cb465.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function setApprovalForAll(address operator, bool approved) returns()
func (identityRegistry *IdentityRegistry) PackSetApprovalForAll(operator common.Address, approved bool) []byte {
	enc, err := identityRegistry.abi.Pack("setApprovalForAll", operator, approved)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackSetApprovalForAll is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xa22cb465.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function setApprovalForAll(address operator, bool approved) returns()
func (identityRegistry *IdentityRegistry) TryPackSetApprovalForAll(operator common.Address, approved bool) ([]byte, error) {
	return identityRegistry.abi.Pack("setApprovalForAll", operator, approved)
}

// PackSupportsInterface is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x01ffc9a7.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function supportsInterface(bytes4 interfaceId) view returns(bool)
func (identityRegistry *IdentityRegistry) PackSupportsInterface(interfaceId [4]byte) []byte {
	enc, err := identityRegistry.abi.Pack("supportsInterface", interfaceId)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackSupportsInterface is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x01ffc9a7.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function supportsInterface(bytes4 interfaceId) view returns(bool)
func (identityRegistry *IdentityRegistry) TryPackSupportsInterface(interfaceId [4]byte) ([]byte, error) {
	return identityRegistry.abi.Pack("supportsInterface", interfaceId)
}

// UnpackSupportsInterface is the Go binding that unpacks the parameters returned
// from invoking the contract method with ID 0x01ffc9a7.
//
// Solidity: function supportsInterface(bytes4 interfaceId) view returns(bool)
func (identityRegistry *IdentityRegistry) UnpackSupportsInterface(data []byte) (bool, error) {
	out, err := identityRegistry.abi.Unpack("supportsInterface", data)
	if err != nil {
		return *new(bool), err
	}
	out0 := *abi.ConvertType(out[0], new(bool)).(*bool)
	return out0, nil
}

// PackSymbol is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x95d89b41.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function symbol() view returns(string)
func (identityRegistry *IdentityRegistry) PackSymbol() []byte {
	enc, err := identityRegistry.abi.Pack("symbol")
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackSymbol is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x95d89b41.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function symbol() view returns(string)
func (identityRegistry *IdentityRegistry) TryPackSymbol() ([]byte, error) {
	return identityRegistry.abi.Pack("symbol")
}

// UnpackSymbol is the Go binding that unpacks the parameters returned
// from invoking the contract method with ID 0x95d89b41.
//
// Solidity: function symbol() view returns(string)
func (identityRegistry *IdentityRegistry) UnpackSymbol(data []byte) (string, error) {
	out, err := identityRegistry.abi.Unpack("symbol", data)
	if err != nil {
		return *new(string), err
	}
	out0 := *abi.ConvertType(out[0], new(string)).(*string)
	return out0, nil
}

// PackTokenURI is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xc87b56dd.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function tokenURI(uint256 agentId) view returns(string)
func (identityRegistry *IdentityRegistry) PackTokenURI(agentId *big.Int) []byte {
	enc, err := identityRegistry.abi.Pack("tokenURI", agentId)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackTokenURI is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xc87b56dd.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function tokenURI(uint256 agentId) view returns(string)
func (identityRegistry *IdentityRegistry) TryPackTokenURI(agentId *big.Int) ([]byte, error) {
	return identityRegistry.abi.Pack("tokenURI", agentId)
}

// UnpackTokenURI is the Go binding that unpacks the parameters returned
// from invoking the contract method with ID 0xc87b56dd.
//
// Solidity: function tokenURI(uint256 agentId) view returns(string)
func (identityRegistry *IdentityRegistry) UnpackTokenURI(data []byte) (string, error) {
	out, err := identityRegistry.abi.Unpack("tokenURI", data)
	if err != nil {
		return *new(string), err
	}
	out0 := *abi.ConvertType(out[0], new(string)).(*string)
	return out0, nil
}

// PackTransferFrom is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x23b872dd.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function transferFrom(address from, address to, uint256 tokenId) returns()
func (identityRegistry *IdentityRegistry) PackTransferFrom(from common.Address, to common.Address, tokenId *big.Int) []byte {
	enc, err := identityRegistry.abi.Pack("transferFrom", from, to, tokenId)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackTransferFrom is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x23b872dd.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function transferFrom(address from, address to, uint256 tokenId) returns()
func (identityRegistry *IdentityRegistry) TryPackTransferFrom(from common.Address, to common.Address, tokenId *big.Int) ([]byte, error) {
	return identityRegistry.abi.Pack("transferFrom", from, to, tokenId)
}

// IdentityRegistryApproval represents a Approval event raised by the IdentityRegistry contract.
type IdentityRegistryApproval struct {
	Owner    common.Address
	Approved common.Address
	TokenId  *big.Int
	Raw      *types.Log // Blockchain specific contextual infos
}

const IdentityRegistryApprovalEventName = "Approval"

// ContractEventName returns the user-defined event name.
func (IdentityRegistryApproval) ContractEventName() string {
	return IdentityRegistryApprovalEventName
}

// UnpackApprovalEvent is the Go binding that unpacks the event data emitted
// by contract.
//
// Solidity: event Approval(address indexed owner, address indexed approved, uint256 indexed tokenId)
func (identityRegistry *IdentityRegistry) UnpackApprovalEvent(log *types.Log) (*IdentityRegistryApproval, error) {
	event := "Approval"
	if len(log.Topics) == 0 {
		return nil, bind.ErrNoEventSignature
	}
	if log.Topics[0] != identityRegistry.abi.Events[event].ID {
		return nil, bind.ErrEventSignatureMismatch
	}
	out := new(IdentityRegistryApproval)
	if len(log.Data) > 0 {
		if err := identityRegistry.abi.UnpackIntoInterface(out, event, log.Data); err != nil {
			return nil, err
		}
	}
	var indexed abi.Arguments
	for _, arg := range identityRegistry.abi.Events[event].Inputs {
		if arg.Indexed {
			indexed = append(indexed, arg)
		}
	}
	if err := abi.ParseTopics(out, indexed, log.Topics[1:]); err != nil {
		return nil, err
	}
	out.Raw = log
	return out, nil
}

// IdentityRegistryApprovalForAll represents a ApprovalForAll event raised by the IdentityRegistry contract.
type IdentityRegistryApprovalForAll struct {
	Owner    common.Address
	Operator common.Address
	Approved bool
	Raw      *types.Log // Blockchain specific contextual infos
}

const IdentityRegistryApprovalForAllEventName = "ApprovalForAll"

// ContractEventName returns the user-defined event name.
func (IdentityRegistryApprovalForAll) ContractEventName() string {
	return IdentityRegistryApprovalForAllEventName
}

// UnpackApprovalForAllEvent is the Go binding that unpacks the event data emitted
// by contract.
//
// Solidity: event ApprovalForAll(address indexed owner, address indexed operator, bool approved)
func (identityRegistry *IdentityRegistry) UnpackApprovalForAllEvent(log *types.Log) (*IdentityRegistryApprovalForAll, error) {
	event := "ApprovalForAll"
	if len(log.Topics) == 0 {
		return nil, bind.ErrNoEventSignature
	}
	if log.Topics[0] != identityRegistry.abi.Events[event].ID {
		return nil, bind.ErrEventSignatureMismatch
	}
	out := new(IdentityRegistryApprovalForAll)
	if len(log.Data) > 0 {
		if err := identityRegistry.abi.UnpackIntoInterface(out, event, log.Data); err != nil {
			return nil, err
		}
	}
	var indexed abi.Arguments
	for _, arg := range identityRegistry.abi.Events[event].Inputs {
		if arg.Indexed {
			indexed = append(indexed, arg)
		}
	}
	if err := abi.ParseTopics(out, indexed, log.Topics[1:]); err != nil {
		return nil, err
	}
	out.Raw = log
	return out, nil
}

// IdentityRegistryRegistered represents a Registered event raised by the IdentityRegistry contract.
type IdentityRegistryRegistered struct {
	AgentId  *big.Int
	AgentURI string
	Owner    common.Address
	Raw      *types.Log // Blockchain specific contextual infos
}

const IdentityRegistryRegisteredEventName = "Registered"

// ContractEventName returns the user-defined event name.
func (IdentityRegistryRegistered) ContractEventName() string {
	return IdentityRegistryRegisteredEventName
}

// UnpackRegisteredEvent is the Go binding that unpacks the event data emitted
// by contract.
//
// Solidity: event Registered(uint256 indexed agentId, string agentURI, address indexed owner)
func (identityRegistry *IdentityRegistry) UnpackRegisteredEvent(log *types.Log) (*IdentityRegistryRegistered, error) {
	event := "Registered"
	if len(log.Topics) == 0 {
		return nil, bind.ErrNoEventSignature
	}
	if log.Topics[0] != identityRegistry.abi.Events[event].ID {
		return nil, bind.ErrEventSignatureMismatch
	}
	out := new(IdentityRegistryRegistered)
	if len(log.Data) > 0 {
		if err := identityRegistry.abi.UnpackIntoInterface(out, event, log.Data); err != nil {
			return nil, err
		}
	}
	var indexed abi.Arguments
	for _, arg := range identityRegistry.abi.Events[event].Inputs {
		if arg.Indexed {
			indexed = append(indexed, arg)
		}
	}
	if err := abi.ParseTopics(out, indexed, log.Topics[1:]); err != nil {
		return nil, err
	}
	out.Raw = log
	return out, nil
}

// IdentityRegistryTransfer represents a Transfer event raised by the IdentityRegistry contract.
type IdentityRegistryTransfer struct {
	From    common.Address
	To      common.Address
	TokenId *big.Int
	Raw     *types.Log // Blockchain specific contextual infos
}

const IdentityRegistryTransferEventName = "Transfer"

// ContractEventName returns the user-defined event name.
func (IdentityRegistryTransfer) ContractEventName() string {
	return IdentityRegistryTransferEventName
}

// UnpackTransferEvent is the Go binding that unpacks the event data emitted
// by contract.
//
// Solidity: event Transfer(address indexed from, address indexed to, uint256 indexed tokenId)
func (identityRegistry *IdentityRegistry) UnpackTransferEvent(log *types.Log) (*IdentityRegistryTransfer, error) {
	event := "Transfer"
	if len(log.Topics) == 0 {
		return nil, bind.ErrNoEventSignature
	}
	if log.Topics[0] != identityRegistry.abi.Events[event].ID {
		return nil, bind.ErrEventSignatureMismatch
	}
	out := new(IdentityRegistryTransfer)
	if len(log.Data) > 0 {
		if err := identityRegistry.abi.UnpackIntoInterface(out, event, log.Data); err != nil {
			return nil, err
		}
	}
	var indexed abi.Arguments
	for _, arg := range identityRegistry.abi.Events[event].Inputs {
		if arg.Indexed {
			indexed = append(indexed, arg)
		}
	}
	if err := abi.ParseTopics(out, indexed, log.Topics[1:]); err != nil {
		return nil, err
	}
	out.Raw = log
	return out, nil
}

// UnpackError attempts to decode the provided error data using user-defined
// error definitions.
func (identityRegistry *IdentityRegistry) UnpackError(raw []byte) (any, error) {
	if bytes.Equal(raw[:4], identityRegistry.abi.Errors["ERC721IncorrectOwner"].ID.Bytes()[:4]) {
		return identityRegistry.UnpackERC721IncorrectOwnerError(raw[4:])
	}
	if bytes.Equal(raw[:4], identityRegistry.abi.Errors["ERC721InsufficientApproval"].ID.Bytes()[:4]) {
		return identityRegistry.UnpackERC721InsufficientApprovalError(raw[4:])
	}
	if bytes.Equal(raw[:4], identityRegistry.abi.Errors["ERC721InvalidApprover"].ID.Bytes()[:4]) {
		return identityRegistry.UnpackERC721InvalidApproverError(raw[4:])
	}
	if bytes.Equal(raw[:4], identityRegistry.abi.Errors["ERC721InvalidOperator"].ID.Bytes()[:4]) {
		return identityRegistry.UnpackERC721InvalidOperatorError(raw[4:])
	}
	if bytes.Equal(raw[:4], identityRegistry.abi.Errors["ERC721InvalidOwner"].ID.Bytes()[:4]) {
		return identityRegistry.UnpackERC721InvalidOwnerError(raw[4:])
	}
	if bytes.Equal(raw[:4], identityRegistry.abi.Errors["ERC721InvalidReceiver"].ID.Bytes()[:4]) {
		return identityRegistry.UnpackERC721InvalidReceiverError(raw[4:])
	}
	if bytes.Equal(raw[:4], identityRegistry.abi.Errors["ERC721InvalidSender"].ID.Bytes()[:4]) {
		return identityRegistry.UnpackERC721InvalidSenderError(raw[4:])
	}
	if bytes.Equal(raw[:4], identityRegistry.abi.Errors["ERC721NonexistentToken"].ID.Bytes()[:4]) {
		return identityRegistry.UnpackERC721NonexistentTokenError(raw[4:])
	}
	return nil, errors.New("Unknown error")
}

// IdentityRegistryERC721IncorrectOwner represents a ERC721IncorrectOwner error raised by the IdentityRegistry contract.
type IdentityRegistryERC721IncorrectOwner struct {
	Sender  common.Address
	TokenId *big.Int
	Owner   common.Address
}

// ErrorID returns the hash of canonical representation of the error's signature.
//
// Solidity: error ERC721IncorrectOwner(address sender, uint256 tokenId, address owner)
func IdentityRegistryERC721IncorrectOwnerErrorID() common.Hash {
	return common.HexToHash("0x64283d7b313c8117c125f736876fa2b4e90ea3831a4716dfdb87d2f540e26289")
}

// UnpackERC721IncorrectOwnerError is the Go binding used to decode the provided
// error data into the corresponding Go error struct.
//
// Solidity: error ERC721IncorrectOwner(address sender, uint256 tokenId, address owner)
func (identityRegistry *IdentityRegistry) UnpackERC721IncorrectOwnerError(raw []byte) (*IdentityRegistryERC721IncorrectOwner, error) {
	out := new(IdentityRegistryERC721IncorrectOwner)
	if err := identityRegistry.abi.UnpackIntoInterface(out, "ERC721IncorrectOwner", raw); err != nil {
		return nil, err
	}
	return out, nil
}

// IdentityRegistryERC721InsufficientApproval represents a ERC721InsufficientApproval error raised by the IdentityRegistry contract.
type IdentityRegistryERC721InsufficientApproval struct {
	Operator common.Address
	TokenId  *big.Int
}

// ErrorID returns the hash of canonical representation of the error's signature.
//
// Solidity: error ERC721InsufficientApproval(address operator, uint256 tokenId)
func IdentityRegistryERC721InsufficientApprovalErrorID() common.Hash {
	return common.HexToHash("0x177e802f6f313bc89797ecace66d6d29ab4719cbaaacbb87367264048b1eb861")
}

// UnpackERC721InsufficientApprovalError is the Go binding used to decode the provided
// error data into the corresponding Go error struct.
//
// Solidity: error ERC721InsufficientApproval(address operator, uint256 tokenId)
func (identityRegistry *IdentityRegistry) UnpackERC721InsufficientApprovalError(raw []byte) (*IdentityRegistryERC721InsufficientApproval, error) {
	out := new(IdentityRegistryERC721InsufficientApproval)
	if err := identityRegistry.abi.UnpackIntoInterface(out, "ERC721InsufficientApproval", raw); err != nil {
		return nil, err
	}
	return out, nil
}

// IdentityRegistryERC721InvalidApprover represents a ERC721InvalidApprover error raised by the IdentityRegistry contract.
type IdentityRegistryERC721InvalidApprover struct {
	Approver common.Address
}

// ErrorID returns the hash of canonical representation of the error's signature.
//
// Solidity: error ERC721InvalidApprover(address approver)
func IdentityRegistryERC721InvalidApproverErrorID() common.Hash {
	return common.HexToHash("0xa9fbf51f86b8e03595d59dc726bb10c329bb24f62589be276d8dd193ca0b69ea")
}

// UnpackERC721InvalidApproverError is the Go binding used to decode the provided
// error data into the corresponding Go error struct.
//
// Solidity: error ERC721InvalidApprover(address approver)
func (identityRegistry *IdentityRegistry) UnpackERC721InvalidApproverError(raw []byte) (*IdentityRegistryERC721InvalidApprover, error) {
	out := new(IdentityRegistryERC721InvalidApprover)
	if err := identityRegistry.abi.UnpackIntoInterface(out, "ERC721InvalidApprover", raw); err != nil {
		return nil, err
	}
	return out, nil
}

// IdentityRegistryERC721InvalidOperator represents a ERC721InvalidOperator error raised by the IdentityRegistry contract.
type IdentityRegistryERC721InvalidOperator struct {
	Operator common.Address
}

// ErrorID returns the hash of canonical representation of the error's signature.
//
// Solidity: error ERC721InvalidOperator(address operator)
func IdentityRegistryERC721InvalidOperatorErrorID() common.Hash {
	return common.HexToHash("0x5b08ba185e8f577075361f3a3555a6580a227ce22734dcc979c1aeadf894658b")
}

// UnpackERC721InvalidOperatorError is the Go binding used to decode the provided
// error data into the corresponding Go error struct.
//
// Solidity: error ERC721InvalidOperator(address operator)
func (identityRegistry *IdentityRegistry) UnpackERC721InvalidOperatorError(raw []byte) (*IdentityRegistryERC721InvalidOperator, error) {
	out := new(IdentityRegistryERC721InvalidOperator)
	if err := identityRegistry.abi.UnpackIntoInterface(out, "ERC721InvalidOperator", raw); err != nil {
		return nil, err
	}
	return out, nil
}

// IdentityRegistryERC721InvalidOwner represents a ERC721InvalidOwner error raised by the IdentityRegistry contract.
type IdentityRegistryERC721InvalidOwner struct {
	Owner common.Address
}

// ErrorID returns the hash of canonical representation of the error's signature.
//
// Solidity: error ERC721InvalidOwner(address owner)
func IdentityRegistryERC721InvalidOwnerErrorID() common.Hash {
	return common.HexToHash("0x89c62b6479af2e623826dcc39c5133061d35b66d72de92833401dd2fd6567480")
}

// UnpackERC721InvalidOwnerError is the Go binding used to decode the provided
// error data into the corresponding Go error struct.
//
// Solidity: error ERC721InvalidOwner(address owner)
func (identityRegistry *IdentityRegistry) UnpackERC721InvalidOwnerError(raw []byte) (*IdentityRegistryERC721InvalidOwner, error) {
	out := new(IdentityRegistryERC721InvalidOwner)
	if err := identityRegistry.abi.UnpackIntoInterface(out, "ERC721InvalidOwner", raw); err != nil {
		return nil, err
	}
	return out, nil
}

// IdentityRegistryERC721InvalidReceiver represents a ERC721InvalidReceiver error raised by the IdentityRegistry contract.
type IdentityRegistryERC721InvalidReceiver struct {
	Receiver common.Address
}

// ErrorID returns the hash of canonical representation of the error's signature.
//
// Solidity: error ERC721InvalidReceiver(address receiver)
func IdentityRegistryERC721InvalidReceiverErrorID() common.Hash {
	return common.HexToHash("0x64a0ae9278f805eaf991dcd18ca78756d280b7508b764ef1b255c55845c11df9")
}

// UnpackERC721InvalidReceiverError is the Go binding used to decode the provided
// error data into the corresponding Go error struct.
//
// Solidity: error ERC721InvalidReceiver(address receiver)
func (identityRegistry *IdentityRegistry) UnpackERC721InvalidReceiverError(raw []byte) (*IdentityRegistryERC721InvalidReceiver, error) {
	out := new(IdentityRegistryERC721InvalidReceiver)
	if err := identityRegistry.abi.UnpackIntoInterface(out, "ERC721InvalidReceiver", raw); err != nil {
		return nil, err
	}
	return out, nil
}

// IdentityRegistryERC721InvalidSender represents a ERC721InvalidSender error raised by the IdentityRegistry contract.
type IdentityRegistryERC721InvalidSender struct {
	Sender common.Address
}

// ErrorID returns the hash of canonical representation of the error's signature.
//
// Solidity: error ERC721InvalidSender(address sender)
func IdentityRegistryERC721InvalidSenderErrorID() common.Hash {
	return common.HexToHash("0x73c6ac6e10798e95d99e1f130d923eb40193ecb8d094ec3dce93292564eb3b17")
}

// UnpackERC721InvalidSenderError is the Go binding used to decode the provided
// error data into the corresponding Go error struct.
//
// Solidity: error ERC721InvalidSender(address sender)
func (identityRegistry *IdentityRegistry) UnpackERC721InvalidSenderError(raw []byte) (*IdentityRegistryERC721InvalidSender, error) {
	out := new(IdentityRegistryERC721InvalidSender)
	if err := identityRegistry.abi.UnpackIntoInterface(out, "ERC721InvalidSender", raw); err != nil {
		return nil, err
	}
	return out, nil
}

// IdentityRegistryERC721NonexistentToken represents a ERC721NonexistentToken error raised by the IdentityRegistry contract.
type IdentityRegistryERC721NonexistentToken struct {
	TokenId *big.Int
}

// ErrorID returns the hash of canonical representation of the error's signature.
//
// Solidity: error ERC721NonexistentToken(uint256 tokenId)
func IdentityRegistryERC721NonexistentTokenErrorID() common.Hash {
	return common.HexToHash("0x7e273289a3a9ef6670f06df7dca227856fc925e956db96980692764a8bc734d7")
}

// UnpackERC721NonexistentTokenError is the Go binding used to decode the provided
// error data into the corresponding Go error struct.
//
// Solidity: error ERC721NonexistentToken(uint256 tokenId)
func (identityRegistry *IdentityRegistry) UnpackERC721NonexistentTokenError(raw []byte) (*IdentityRegistryERC721NonexistentToken, error) {
	out := new(IdentityRegistryERC721NonexistentToken)
	if err := identityRegistry.abi.UnpackIntoInterface(out, "ERC721NonexistentToken", raw); err != nil {
		return nil, err
	}
	return out, nil
}

// ReceiptAnchorMetaData contains all meta data concerning the ReceiptAnchor contract.
var ReceiptAnchorMetaData = bind.MetaData{
	ABI: "[{\"inputs\":[{\"internalType\":\"contractAgentOwners\",\"name\":\"identityRegistry\",\"type\":\"address\"},{\"internalType\":\"bool\",\"name\":\"userVerification\",\"type\":\"bool\"}],\"stateMutability\":\"nonpayable\",\"type\":\"constructor\"},{\"inputs\":[],\"name\":\"AlreadyCosigned\",\"type\":\"error\"},{\"inputs\":[],\"name\":\"BadCosignature\",\"type\":\"error\"},{\"inputs\":[],\"name\":\"BadHostSignature\",\"type\":\"error\"},{\"inputs\":[],\"name\":\"EmptyBatch\",\"type\":\"error\"},{\"inputs\":[],\"name\":\"InvalidPublicKey\",\"type\":\"error\"},{\"inputs\":[],\"name\":\"NotAgentOwner\",\"type\":\"error\"},{\"inputs\":[],\"name\":\"ReceiptNotAnchored\",\"type\":\"error\"},{\"inputs\":[],\"name\":\"RootAlreadyAnchored\",\"type\":\"error\"},{\"inputs\":[],\"name\":\"UnknownHost\",\"type\":\"error\"},{\"anonymous\":false,\"inputs\":[{\"indexed\":true,\"internalType\":\"uint256\",\"name\":\"agentId\",\"type\":\"uint256\"},{\"indexed\":true,\"internalType\":\"bytes32\",\"name\":\"root\",\"type\":\"bytes32\"},{\"indexed\":false,\"internalType\":\"uint32\",\"name\":\"count\",\"type\":\"uint32\"},{\"indexed\":false,\"internalType\":\"bytes32\",\"name\":\"keyHash\",\"type\":\"bytes32\"}],\"name\":\"Anchored\",\"type\":\"event\"},{\"anonymous\":false,\"inputs\":[{\"indexed\":true,\"internalType\":\"bytes32\",\"name\":\"receiptHash\",\"type\":\"bytes32\"},{\"indexed\":true,\"internalType\":\"bytes32\",\"name\":\"requesterKey\",\"type\":\"bytes32\"},{\"indexed\":true,\"internalType\":\"uint256\",\"name\":\"agentId\",\"type\":\"uint256\"},{\"indexed\":false,\"internalType\":\"bytes32\",\"name\":\"root\",\"type\":\"bytes32\"}],\"name\":\"Cosigned\",\"type\":\"event\"},{\"anonymous\":false,\"inputs\":[{\"indexed\":true,\"internalType\":\"bytes32\",\"name\":\"receiptHash\",\"type\":\"bytes32\"},{\"indexed\":true,\"internalType\":\"address\",\"name\":\"signer\",\"type\":\"address\"},{\"indexed\":true,\"internalType\":\"uint256\",\"name\":\"agentId\",\"type\":\"uint256\"},{\"indexed\":false,\"internalType\":\"bytes32\",\"name\":\"root\",\"type\":\"bytes32\"}],\"name\":\"CosignedK\",\"type\":\"event\"},{\"anonymous\":false,\"inputs\":[{\"indexed\":true,\"internalType\":\"uint256\",\"name\":\"agentId\",\"type\":\"uint256\"},{\"indexed\":true,\"internalType\":\"bytes32\",\"name\":\"keyHash\",\"type\":\"bytes32\"},{\"indexed\":false,\"internalType\":\"bytes32\",\"name\":\"qx\",\"type\":\"bytes32\"},{\"indexed\":false,\"internalType\":\"bytes32\",\"name\":\"qy\",\"type\":\"bytes32\"}],\"name\":\"HostKeySet\",\"type\":\"event\"},{\"inputs\":[],\"name\":\"ANCHOR_TAG\",\"outputs\":[{\"internalType\":\"bytes32\",\"name\":\"\",\"type\":\"bytes32\"}],\"stateMutability\":\"view\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"uint256\",\"name\":\"agentId\",\"type\":\"uint256\"},{\"internalType\":\"bytes32\",\"name\":\"root\",\"type\":\"bytes32\"},{\"internalType\":\"uint32\",\"name\":\"count\",\"type\":\"uint32\"},{\"internalType\":\"bytes32\",\"name\":\"r\",\"type\":\"bytes32\"},{\"internalType\":\"bytes32\",\"name\":\"s\",\"type\":\"bytes32\"}],\"name\":\"anchor\",\"outputs\":[],\"stateMutability\":\"nonpayable\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"uint256\",\"name\":\"agentId\",\"type\":\"uint256\"},{\"internalType\":\"bytes32\",\"name\":\"root\",\"type\":\"bytes32\"},{\"internalType\":\"uint32\",\"name\":\"count\",\"type\":\"uint32\"}],\"name\":\"anchorMessage\",\"outputs\":[{\"internalType\":\"bytes\",\"name\":\"\",\"type\":\"bytes\"}],\"stateMutability\":\"view\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"uint256\",\"name\":\"agentId\",\"type\":\"uint256\"},{\"internalType\":\"bytes32\",\"name\":\"root\",\"type\":\"bytes32\"}],\"name\":\"anchors\",\"outputs\":[{\"internalType\":\"uint32\",\"name\":\"count\",\"type\":\"uint32\"},{\"internalType\":\"uint64\",\"name\":\"anchoredAt\",\"type\":\"uint64\"}],\"stateMutability\":\"view\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"uint256\",\"name\":\"agentId\",\"type\":\"uint256\"},{\"internalType\":\"bytes32\",\"name\":\"receiptHash\",\"type\":\"bytes32\"},{\"internalType\":\"bytes32[]\",\"name\":\"proof\",\"type\":\"bytes32[]\"},{\"internalType\":\"bytes32\",\"name\":\"root\",\"type\":\"bytes32\"},{\"components\":[{\"internalType\":\"bytes32\",\"name\":\"r\",\"type\":\"bytes32\"},{\"internalType\":\"bytes32\",\"name\":\"s\",\"type\":\"bytes32\"},{\"internalType\":\"uint256\",\"name\":\"challengeIndex\",\"type\":\"uint256\"},{\"internalType\":\"uint256\",\"name\":\"typeIndex\",\"type\":\"uint256\"},{\"internalType\":\"bytes\",\"name\":\"authenticatorData\",\"type\":\"bytes\"},{\"internalType\":\"string\",\"name\":\"clientDataJSON\",\"type\":\"string\"}],\"internalType\":\"structWebAuthn.WebAuthnAuth\",\"name\":\"auth\",\"type\":\"tuple\"},{\"internalType\":\"bytes32\",\"name\":\"qx\",\"type\":\"bytes32\"},{\"internalType\":\"bytes32\",\"name\":\"qy\",\"type\":\"bytes32\"}],\"name\":\"cosign\",\"outputs\":[],\"stateMutability\":\"nonpayable\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"uint256\",\"name\":\"agentId\",\"type\":\"uint256\"},{\"internalType\":\"bytes32\",\"name\":\"receiptHash\",\"type\":\"bytes32\"},{\"internalType\":\"bytes32[]\",\"name\":\"proof\",\"type\":\"bytes32[]\"},{\"internalType\":\"bytes32\",\"name\":\"root\",\"type\":\"bytes32\"},{\"internalType\":\"bytes\",\"name\":\"signature\",\"type\":\"bytes\"}],\"name\":\"cosignK\",\"outputs\":[],\"stateMutability\":\"nonpayable\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"bytes32\",\"name\":\"receiptHash\",\"type\":\"bytes32\"},{\"internalType\":\"bytes32\",\"name\":\"keyHash\",\"type\":\"bytes32\"}],\"name\":\"cosigned\",\"outputs\":[{\"internalType\":\"bool\",\"name\":\"\",\"type\":\"bool\"}],\"stateMutability\":\"view\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"bytes32\",\"name\":\"receiptHash\",\"type\":\"bytes32\"},{\"internalType\":\"address\",\"name\":\"signer\",\"type\":\"address\"}],\"name\":\"cosignedK\",\"outputs\":[{\"internalType\":\"bool\",\"name\":\"\",\"type\":\"bool\"}],\"stateMutability\":\"view\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"uint256\",\"name\":\"agentId\",\"type\":\"uint256\"}],\"name\":\"hostKeys\",\"outputs\":[{\"internalType\":\"bytes32\",\"name\":\"qx\",\"type\":\"bytes32\"},{\"internalType\":\"bytes32\",\"name\":\"qy\",\"type\":\"bytes32\"}],\"stateMutability\":\"view\",\"type\":\"function\"},{\"inputs\":[],\"name\":\"identity\",\"outputs\":[{\"internalType\":\"contractAgentOwners\",\"name\":\"\",\"type\":\"address\"}],\"stateMutability\":\"view\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"bytes32\",\"name\":\"qx\",\"type\":\"bytes32\"},{\"internalType\":\"bytes32\",\"name\":\"qy\",\"type\":\"bytes32\"}],\"name\":\"keyHashOf\",\"outputs\":[{\"internalType\":\"bytes32\",\"name\":\"\",\"type\":\"bytes32\"}],\"stateMutability\":\"pure\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"bytes32\",\"name\":\"receiptHash\",\"type\":\"bytes32\"}],\"name\":\"leafOf\",\"outputs\":[{\"internalType\":\"bytes32\",\"name\":\"\",\"type\":\"bytes32\"}],\"stateMutability\":\"pure\",\"type\":\"function\"},{\"inputs\":[],\"name\":\"requireUV\",\"outputs\":[{\"internalType\":\"bool\",\"name\":\"\",\"type\":\"bool\"}],\"stateMutability\":\"view\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"uint256\",\"name\":\"agentId\",\"type\":\"uint256\"},{\"internalType\":\"bytes32\",\"name\":\"qx\",\"type\":\"bytes32\"},{\"internalType\":\"bytes32\",\"name\":\"qy\",\"type\":\"bytes32\"}],\"name\":\"setHostKey\",\"outputs\":[],\"stateMutability\":\"nonpayable\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"uint256\",\"name\":\"agentId\",\"type\":\"uint256\"},{\"internalType\":\"bytes32\",\"name\":\"receiptHash\",\"type\":\"bytes32\"},{\"internalType\":\"bytes32[]\",\"name\":\"proof\",\"type\":\"bytes32[]\"},{\"internalType\":\"bytes32\",\"name\":\"root\",\"type\":\"bytes32\"}],\"name\":\"verifyReceipt\",\"outputs\":[{\"internalType\":\"bool\",\"name\":\"\",\"type\":\"bool\"}],\"stateMutability\":\"view\",\"type\":\"function\"}]",
	ID:  "ReceiptAnchor",
	Bin: "0x60c060405234801561000f575f5ffd5b506040516120c43803806120c483398101604081905261002e91610046565b6001600160a01b03909116608052151560a05261008d565b5f5f60408385031215610057575f5ffd5b82516001600160a01b038116811461006d575f5ffd5b60208401519092508015158114610082575f5ffd5b809150509250929050565b60805160a0516120086100bc5f395f81816102e4015261057901525f818161013801526106c001526120085ff3fe608060405234801561000f575f5ffd5b50600436106100ef575f3560e01c8063a049cce311610093578063d89f5cc111610063578063d89f5cc1146102cc578063d91e2594146102df578063f2b1deb914610306578063fb043c9414610333575f5ffd5b8063a049cce31461025f578063a6cf173a1461027f578063a92c1567146102a6578063b4c17680146102b9575f5ffd5b80635fc78adb116100ce5780635fc78adb1461019357806369a023c7146101fa5780637ee8b68a1461020f5780638e58f7c514610222575f5ffd5b806293e7a0146100f35780632c159a1a146101335780634ee876dd14610172575b5f5ffd5b610119610101366004611a2a565b5f602081905290815260409020805460019091015482565b604080519283526020830191909152015b60405180910390f35b61015a7f000000000000000000000000000000000000000000000000000000000000000081565b6040516001600160a01b03909116815260200161012a565b610185610180366004611a2a565b610346565b60405190815260200161012a565b6101d66101a1366004611a41565b600160209081525f928352604080842090915290825290205463ffffffff81169064010000000090046001600160401b031682565b6040805163ffffffff90931683526001600160401b0390911660208301520161012a565b61020d610208366004611b73565b610394565b005b61020d61021d366004611bf5565b6104de565b61024f610230366004611d28565b600360209081525f928352604080842090915290825290205460ff1681565b604051901515815260200161012a565b61027261026d366004611d6e565b61061f565b60405161012a9190611da0565b6101857f02a609c1639c81ffc386726d15b69e1503afc7b1ad82f025422f090db712e6c981565b6101856102b4366004611a41565b61068c565b61020d6102c7366004611dd5565b6106bb565b61024f6102da366004611dfe565b61079f565b61024f7f000000000000000000000000000000000000000000000000000000000000000081565b61024f610314366004611a41565b600260209081525f928352604080842090915290825290205460ff1681565b61020d610341366004611e53565b6107e7565b5f8160405160200161035a91815260200190565b60408051601f1981840301815282825280516020918201209083015201604051602081830303815290604052805190602001209050919050565b6103a1868686868661079f565b6103be57604051631d9923e760e01b815260040160405180910390fd5b7f19457468657265756d205369676e6564204d6573736167653a0a3332000000005f908152601c869052603c812081906103f890846109de565b5090925090505f81600381111561041157610411611e96565b1461042f5760405163b6b1827d60e01b815260040160405180910390fd5b5f8781526003602090815260408083206001600160a01b038616845290915290205460ff16156104715760405162259b5760e61b815260040160405180910390fd5b5f8781526003602090815260408083206001600160a01b03861680855290835292819020805460ff19166001179055518681528a92918a917ffc80758e55d75571b67ec06f9387ac14fc5598b3ab7475629b6c164ad7d5714f910160405180910390a45050505050505050565b6104eb888888888861079f565b61050857604051631d9923e760e01b815260040160405180910390fd5b5f610513838361068c565b5f89815260026020908152604080832084845290915290205490915060ff161561054f5760405162259b5760e61b815260040160405180910390fd5b61059d8860405160200161056591815260200190565b6040516020818303038152906040528585857f0000000000000000000000000000000000000000000000000000000000000000610a27565b6105ba5760405163b6b1827d60e01b815260040160405180910390fd5b5f888152600260209081526040808320848452825291829020805460ff1916600117905590518681528a9183918b917f6aba09c73e6dde04e9c7435bee6cf8a82e5ebbc58807734f1a7514e2c3a3c36f910160405180910390a4505050505050505050565b604080517f02a609c1639c81ffc386726d15b69e1503afc7b1ad82f025422f090db712e6c9602082015246818301523060608201526080810185905260a0810184905263ffffffff831660c0808301919091528251808303909101815260e09091019091525b9392505050565b604080516020808201859052818301849052825180830384018152606090920190925280519101205b92915050565b6106e67f00000000000000000000000000000000000000000000000000000000000000003385610c18565b61070357604051630e41dcbf60e21b815260040160405180910390fd5b61070d8282610ca3565b61072a5760405163145a1fdd60e31b815260040160405180910390fd5b60408051808201825283815260208082018481525f8781529182905292902090518155905160019091015561075f828261068c565b604080518481526020810184905285917f033258df1645e098dba92d7805eb334459c9d1e69f9fae871442438b79b2657c910160405180910390a3505050565b5f85815260016020908152604080832084845290915281205463ffffffff16151580156107db57506107db8484846107d689610346565b610d07565b90505b95945050505050565b5f858152602081815260408083208151808301909252805480835260019091015492820183905290929117900361083157604051635d68084760e11b815260040160405180910390fd5b8363ffffffff165f036108575760405163c2e5347d60e01b815260040160405180910390fd5b5f86815260016020908152604080832088845290915290205463ffffffff161561089457604051636a95bdbf60e01b815260040160405180910390fd5b6108ff60026108a488888861061f565b6040516108b19190611ec1565b602060405180830381855afa1580156108cc573d5f5f3e3d5ffd5b5050506040513d601f19601f820116820180604052508101906108ef9190611ecc565b8484845f01518560200151610d1e565b61091c576040516346b4d76560e01b815260040160405180910390fd5b60408051808201825263ffffffff80871682526001600160401b0342811660208085019182525f8c8152600182528681208c8252825295909520935184549151909216640100000000026bffffffffffffffffffffffff199091169190921617179055815190820151869188917f04bbcdc7e16eb0f626d6a53f7ef4fa57fd6e4207ba7d679d53b8f728a53a34089188916109b7919061068c565b6040805163ffffffff909316835260208301919091520160405180910390a3505050505050565b5f5f5f8351604103610a15576020840151604085015160608601515f1a610a0788828585610d57565b955095509550505050610a20565b505081515f91506002905b9250925092565b5f6024856080015151118015610a835750610a838560a0015186606001518181016020015191516014909101106affffffffffffffffffffff199190911674113a3cb832911d113bb2b130baba34371733b2ba1160591b141690565b8015610a9d5750610a9d8560a00151866040015188610e1f565b8015610acf5750610acf8560800151602081518110610abe57610abe611ee3565b0160200151600160f81b9081161490565b8015610b095750811580610b095750610b098560800151602081518110610af857610af8611ee3565b0160200151600160fa1b9081161490565b8015610b3e5750610b3e8560800151602081518110610b2a57610b2a611ee3565b01602001516001600160f81b031916610e77565b80156107db57506107db6002866080015160028860a00151604051610b639190611ec1565b602060405180830381855afa158015610b7e573d5f5f3e3d5ffd5b5050506040513d601f19601f82011682018060405250810190610ba19190611ecc565b604051602001610bb2929190611ef7565b60408051601f1981840301815290829052610bcc91611ec1565b602060405180830381855afa158015610be7573d5f5f3e3d5ffd5b5050506040513d601f19601f82011682018060405250810190610c0a9190611ecc565b865160208801518787610d1e565b6040516331a9108f60e11b8152600481018290525f906001600160a01b03851690636352211e90602401602060405180830381865afa925050508015610c7b575060408051601f3d908101601f19168201909252610c7891810190611f0f565b60015b610c8657505f610685565b836001600160a01b0316816001600160a01b031614915050610685565b5f600160601b63ffffffff60c01b031980838409817f5ac635d8aa3a93e7b3ebbd55769886bc651d06b0cc53b0f63bce3c3e27d2604b8387856003600160601b0363ffffffff60c01b0319878b8c0908090894821191909310169190921416919050565b5f82610d14868685610e92565b1495945050505050565b5f5f5f610d2e8888888888610ed3565b9150915080610d4957610d448888888888610fae565b610d4b565b815b98975050505050505050565b5f80807f7fffffffffffffffffffffffffffffff5d576e7357a4501ddfe92f46681b20a0841115610d9057505f91506003905082610e15565b604080515f808252602082018084528a905260ff891692820192909252606081018790526080810186905260019060a0016020604051602081039080840390855afa158015610de1573d5f5f3e3d5ffd5b5050604051601f1901519150506001600160a01b038116610e0c57505f925060019150829050610e15565b92505f91508190505b9450945094915050565b5f5f610e2a8361105e565b604051602001610e3a9190611f2a565b60405160208183030381529060405290505f610e618686610e5c88865161106b565b611083565b9050610e6d8183611103565b9695505050505050565b5f600160fb1b82811614806106b5575050600160fc1b161590565b5f81815b84811015610eca57610ec082878784818110610eb457610eb4611ee3565b9050602002013561110e565b9150600101610e96565b50949350505050565b5f5f610edf868661113a565b1580610ef25750610ef08484610ca3565b155b15610f0257505f90506001610fa4565b610f0f8787878787611191565b15610f1f57506001905080610fa4565b610f8e7fbb5a52f42f9c9261ed4361f59422a1e30036e7c32b270c8807a419feca605023600560017fa71af64de5126a4a4e02b7922d66ce9415ce88a4c9d25514d91082c8725ac9577f5d47723c8fbe580bb369fec9c2665d8e30a435b9932645482e7c9f11e872296b611191565b15610f9e57505f90506001610fa4565b505f9050805b9550959350505050565b5f610fb9858561113a565b1580610fcc5750610fca8383610ca3565b155b15610fd857505f6107de565b5f610fe384846111d1565b90505f610ffd865f516020611fe85f395f51905f526113c4565b90505f5f516020611fe85f395f51905f52828a0990505f5f516020611fe85f395f51905f52838a0990505f6110338584846113d3565b5090508961104e5f516020611fe85f395f51905f5283611f70565b149b9a5050505050505050505050565b60606106b58260016114f7565b5f828201838110159081025f198082188302186107de565b6060611090828551611676565b915061109c8383611676565b92505f6110a98484611f97565b6001600160401b038111156110c0576110c0611aa8565b6040519080825280601f01601f1916602001820160405280156110ea576020820181803683370190505b509050838303846020870101602083015e949350505050565b5f6106858383611685565b5f818310611128575f828152602084905260409020610685565b5f838152602083905260409020610685565b5f821580159061115657505f516020611fe85f395f51905f5283105b801561116157508115155b80156106855750507f7fffffff800000007fffffffffffffffde737d56d38bcf4279dce5617e3192a81015919050565b5f6040518681528560208201528460408201528360608201528260808201525f5f5260205f60a0836101005afa6111c457fe5b50505f5195945050505050565b6111d96119e3565b60405180606001604052805f81526020015f81526020015f815250815f6010811061120657611206611ee3565b6020020181905250604051806060016040528084815260200183815260200160018152508160016010811061123d5761123d611ee3565b602002018190525060405180606001604052807f6b17d1f2e12c4247f8bce6e563a440f277037d812deb33a0f4a13945d898c29681526020017f4fe342e2fe1a7f9b8ee7eb4a7c0f9e162bce33576b315ececbb6406837bf51f581526020016001815250816004601081106112b4576112b4611ee3565b60200201526112ca8160015b60200201516116a9565b60408201526112da8160046112c0565b61010082015260208101516112f7908260025b6020020151611705565b60608201526113108160015b60200201518260046112ed565b60a0820152611320816002611303565b60c0820152611330816003611303565b60e08201526113498160015b60200201518260086112ed565b61012082015261135a81600261133c565b61014082015261136b81600361133c565b61016082015261137c81600461133c565b6101808201526113968160015b602002015182600c6112ed565b6101a08201526113a7816002611389565b6101c08201526113b8816003611389565b6101e082015292915050565b5f610685836002840384611763565b5f80808080805b60808110156114db57811561140e576113f4848484611784565b91955093509150611406848484611784565b919550935091505b600c60fc89901c1660fe88901c1789816010811061142e5761142e611ee3565b602002015160400151156114c757825f0361149d5789816010811061145557611455611ee3565b6020020151518a826010811061146d5761146d611ee3565b6020020151602001518b836010811061148857611488611ee3565b602002015160400151919650945092506114c7565b6114bf8a82601081106114b2576114b2611ee3565b6020020151868686611807565b919650945092505b50600297881b979690961b956001016113da565b506114e7838383611933565b945094505050505b935093915050565b606082515f03611515575060408051602081019091525f81526106b5565b5f826115455760038451600261152b9190611faa565b6115359190611fbd565b611540906004611fd0565b61156a565b6003845160046115559190611fd0565b611560906002611faa565b61156a9190611fbd565b905060405191507f4142434445464748494a4b4c4d4e4f505152535455565758595a616263646566601f5261067083027f6768696a6b6c6d6e6f707172737475767778797a303132333435363738392b2f18603f526020820181810185865187016020810180515f82525b82841015611628576003840193508351603f8160121c16518753600187019650603f81600c1c16518753600187019650603f8160061c16518753600187019650603f8116518753506001860195506115d5565b9052508590506116695760038651066001811461164c576002811461165f57611667565b603d6001840353603d6002840353611667565b603d60018403535b505b9183525060405292915050565b5f828218828410028218610685565b5f815183511480156106855750508051602091820120825192909101919091201490565b6116ca60405180606001604052805f81526020015f81526020015f81525090565b5f5f5f6116e3855f015186602001518760400151611784565b6040805160608101825293845260208401929092529082015295945050505050565b61172660405180606001604052805f81526020015f81526020015f81525090565b5f5f5f61174086865f015187602001518860400151611807565b604080516060810182529384526020840192909252908201529695505050505050565b5f5f5f611771868686611980565b91509150816107de576107de60126119d2565b5f5f5f600160601b63ffffffff60c01b031980868709818687098283848384096003600160601b0363ffffffff60c01b03190984858c8d096003090890508283838b09600409838482600209850385848509089650838485858609600809850385868a880385088509089550505050808186880960020991505093509350939050565b5f5f5f600160601b63ffffffff60c01b0319604088015181818209828388858a8b090960208c0151098381850385868686098c090884858a8b098d51098581870387868f090893508115841516801561186757600181146118ad57611922565b868586098788898386096002098903898a848a098b038b88890908089a5087888983890987098903898a8e8c038c8689090887090899505086878c880986099750611922565b8c8c8c898283098a8283098b8c8d8384096003600160601b0363ffffffff60c01b0319098d8e8889096003090890508b8c83870960040994508b8c866002098d038d838409089e508b8c8384096008098c0391508b8f8d03860894508b828d878409089d505050898a8284096002099a505050505b505050505050509450945094915050565b5f5f825f0361194657505f9050806114ef565b600160601b63ffffffff60c01b03195f61196085836113c4565b905081818209828189099450828383830988099350505050935093915050565b5f5f825f0361199357505f9050806114ef565b60405160208152602080820152602060408201528560608201528460808201528360a082015260205f60c08360055afa9250505f519050935093915050565b634e487b715f52806020526024601cfd5b6040518061020001604052806010905b611a1460405180606001604052805f81526020015f81526020015f81525090565b8152602001906001900390816119f35790505090565b5f60208284031215611a3a575f5ffd5b5035919050565b5f5f60408385031215611a52575f5ffd5b50508035926020909101359150565b5f5f83601f840112611a71575f5ffd5b5081356001600160401b03811115611a87575f5ffd5b6020830191508360208260051b8501011115611aa1575f5ffd5b9250929050565b634e487b7160e01b5f52604160045260245ffd5b60405160c081016001600160401b0381118282101715611ade57611ade611aa8565b60405290565b5f82601f830112611af3575f5ffd5b8135602083015f5f6001600160401b03841115611b1257611b12611aa8565b50604051601f19601f85018116603f011681018181106001600160401b0382111715611b4057611b40611aa8565b604052838152905080828401871015611b57575f5ffd5b838360208301375f602085830101528094505050505092915050565b5f5f5f5f5f5f60a08789031215611b88575f5ffd5b863595506020870135945060408701356001600160401b03811115611bab575f5ffd5b611bb789828a01611a61565b9095509350506060870135915060808701356001600160401b03811115611bdc575f5ffd5b611be889828a01611ae4565b9150509295509295509295565b5f5f5f5f5f5f5f5f60e0898b031215611c0c575f5ffd5b883597506020890135965060408901356001600160401b03811115611c2f575f5ffd5b611c3b8b828c01611a61565b9097509550506060890135935060808901356001600160401b03811115611c60575f5ffd5b890160c0818c031215611c71575f5ffd5b611c79611abc565b8135815260208083013590820152604080830135908201526060808301359082015260808201356001600160401b03811115611cb3575f5ffd5b611cbf8d828501611ae4565b60808301525060a08201356001600160401b03811115611cdd575f5ffd5b611ce98d828501611ae4565b60a0838101919091529a9d999c50979a96999598909750948601359560c00135949350505050565b6001600160a01b0381168114611d25575f5ffd5b50565b5f5f60408385031215611d39575f5ffd5b823591506020830135611d4b81611d11565b809150509250929050565b803563ffffffff81168114611d69575f5ffd5b919050565b5f5f5f60608486031215611d80575f5ffd5b8335925060208401359150611d9760408501611d56565b90509250925092565b602081525f82518060208401528060208501604085015e5f604082850101526040601f19601f83011684010191505092915050565b5f5f5f60608486031215611de7575f5ffd5b505081359360208301359350604090920135919050565b5f5f5f5f5f60808688031215611e12575f5ffd5b853594506020860135935060408601356001600160401b03811115611e35575f5ffd5b611e4188828901611a61565b96999598509660600135949350505050565b5f5f5f5f5f60a08688031215611e67575f5ffd5b8535945060208601359350611e7e60408701611d56565b94979396509394606081013594506080013592915050565b634e487b7160e01b5f52602160045260245ffd5b5f81518060208401855e5f93019283525090919050565b5f6106858284611eaa565b5f60208284031215611edc575f5ffd5b5051919050565b634e487b7160e01b5f52603260045260245ffd5b5f611f028285611eaa565b9283525050602001919050565b5f60208284031215611f1f575f5ffd5b815161068581611d11565b6c1131b430b63632b733b2911d1160991b81525f611f4b600d830184611eaa565b601160f91b81526001019392505050565b634e487b7160e01b5f52601260045260245ffd5b5f82611f7e57611f7e611f5c565b500690565b634e487b7160e01b5f52601160045260245ffd5b818103818111156106b5576106b5611f83565b808201808211156106b5576106b5611f83565b5f82611fcb57611fcb611f5c565b500490565b80820281158282048414176106b5576106b5611f8356feffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632551",
}

// ReceiptAnchor is an auto generated Go binding around an Ethereum contract.
type ReceiptAnchor struct {
	abi abi.ABI
}

// GetABI returns the ABI associated with this contract binding.
func (c *ReceiptAnchor) GetABI() abi.ABI {
	return c.abi
}

// NewReceiptAnchor creates a new instance of ReceiptAnchor.
func NewReceiptAnchor() *ReceiptAnchor {
	parsed, err := ReceiptAnchorMetaData.ParseABI()
	if err != nil {
		panic(errors.New("invalid ABI: " + err.Error()))
	}
	return &ReceiptAnchor{abi: *parsed}
}

// Instance creates a wrapper for a deployed contract instance at the given address.
// Use this to create the instance object passed to abigen v2 library functions Call, Transact, etc.
func (c *ReceiptAnchor) Instance(backend bind.ContractBackend, addr common.Address) *bind.BoundContract {
	return bind.NewBoundContract(addr, c.abi, backend, backend, backend)
}

// PackConstructor is the Go binding used to pack the parameters required for
// contract deployment.
//
// Solidity: constructor(address identityRegistry, bool userVerification) returns()
func (receiptAnchor *ReceiptAnchor) PackConstructor(identityRegistry common.Address, userVerification bool) []byte {
	enc, err := receiptAnchor.abi.Pack("", identityRegistry, userVerification)
	if err != nil {
		panic(err)
	}
	return enc
}

// PackANCHORTAG is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xa6cf173a.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function ANCHOR_TAG() view returns(bytes32)
func (receiptAnchor *ReceiptAnchor) PackANCHORTAG() []byte {
	enc, err := receiptAnchor.abi.Pack("ANCHOR_TAG")
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackANCHORTAG is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xa6cf173a.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function ANCHOR_TAG() view returns(bytes32)
func (receiptAnchor *ReceiptAnchor) TryPackANCHORTAG() ([]byte, error) {
	return receiptAnchor.abi.Pack("ANCHOR_TAG")
}

// UnpackANCHORTAG is the Go binding that unpacks the parameters returned
// from invoking the contract method with ID 0xa6cf173a.
//
// Solidity: function ANCHOR_TAG() view returns(bytes32)
func (receiptAnchor *ReceiptAnchor) UnpackANCHORTAG(data []byte) ([32]byte, error) {
	out, err := receiptAnchor.abi.Unpack("ANCHOR_TAG", data)
	if err != nil {
		return *new([32]byte), err
	}
	out0 := *abi.ConvertType(out[0], new([32]byte)).(*[32]byte)
	return out0, nil
}

// PackAnchor is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xfb043c94.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function anchor(uint256 agentId, bytes32 root, uint32 count, bytes32 r, bytes32 s) returns()
func (receiptAnchor *ReceiptAnchor) PackAnchor(agentId *big.Int, root [32]byte, count uint32, r [32]byte, s [32]byte) []byte {
	enc, err := receiptAnchor.abi.Pack("anchor", agentId, root, count, r, s)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackAnchor is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xfb043c94.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function anchor(uint256 agentId, bytes32 root, uint32 count, bytes32 r, bytes32 s) returns()
func (receiptAnchor *ReceiptAnchor) TryPackAnchor(agentId *big.Int, root [32]byte, count uint32, r [32]byte, s [32]byte) ([]byte, error) {
	return receiptAnchor.abi.Pack("anchor", agentId, root, count, r, s)
}

// PackAnchorMessage is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xa049cce3.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function anchorMessage(uint256 agentId, bytes32 root, uint32 count) view returns(bytes)
func (receiptAnchor *ReceiptAnchor) PackAnchorMessage(agentId *big.Int, root [32]byte, count uint32) []byte {
	enc, err := receiptAnchor.abi.Pack("anchorMessage", agentId, root, count)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackAnchorMessage is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xa049cce3.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function anchorMessage(uint256 agentId, bytes32 root, uint32 count) view returns(bytes)
func (receiptAnchor *ReceiptAnchor) TryPackAnchorMessage(agentId *big.Int, root [32]byte, count uint32) ([]byte, error) {
	return receiptAnchor.abi.Pack("anchorMessage", agentId, root, count)
}

// UnpackAnchorMessage is the Go binding that unpacks the parameters returned
// from invoking the contract method with ID 0xa049cce3.
//
// Solidity: function anchorMessage(uint256 agentId, bytes32 root, uint32 count) view returns(bytes)
func (receiptAnchor *ReceiptAnchor) UnpackAnchorMessage(data []byte) ([]byte, error) {
	out, err := receiptAnchor.abi.Unpack("anchorMessage", data)
	if err != nil {
		return *new([]byte), err
	}
	out0 := *abi.ConvertType(out[0], new([]byte)).(*[]byte)
	return out0, nil
}

// PackAnchors is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x5fc78adb.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function anchors(uint256 agentId, bytes32 root) view returns(uint32 count, uint64 anchoredAt)
func (receiptAnchor *ReceiptAnchor) PackAnchors(agentId *big.Int, root [32]byte) []byte {
	enc, err := receiptAnchor.abi.Pack("anchors", agentId, root)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackAnchors is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x5fc78adb.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function anchors(uint256 agentId, bytes32 root) view returns(uint32 count, uint64 anchoredAt)
func (receiptAnchor *ReceiptAnchor) TryPackAnchors(agentId *big.Int, root [32]byte) ([]byte, error) {
	return receiptAnchor.abi.Pack("anchors", agentId, root)
}

// AnchorsOutput serves as a container for the return parameters of contract
// method Anchors.
type AnchorsOutput struct {
	Count      uint32
	AnchoredAt uint64
}

// UnpackAnchors is the Go binding that unpacks the parameters returned
// from invoking the contract method with ID 0x5fc78adb.
//
// Solidity: function anchors(uint256 agentId, bytes32 root) view returns(uint32 count, uint64 anchoredAt)
func (receiptAnchor *ReceiptAnchor) UnpackAnchors(data []byte) (AnchorsOutput, error) {
	out, err := receiptAnchor.abi.Unpack("anchors", data)
	outstruct := new(AnchorsOutput)
	if err != nil {
		return *outstruct, err
	}
	outstruct.Count = *abi.ConvertType(out[0], new(uint32)).(*uint32)
	outstruct.AnchoredAt = *abi.ConvertType(out[1], new(uint64)).(*uint64)
	return *outstruct, nil
}

// PackCosign is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x7ee8b68a.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function cosign(uint256 agentId, bytes32 receiptHash, bytes32[] proof, bytes32 root, (bytes32,bytes32,uint256,uint256,bytes,string) auth, bytes32 qx, bytes32 qy) returns()
func (receiptAnchor *ReceiptAnchor) PackCosign(agentId *big.Int, receiptHash [32]byte, proof [][32]byte, root [32]byte, auth WebAuthnWebAuthnAuth, qx [32]byte, qy [32]byte) []byte {
	enc, err := receiptAnchor.abi.Pack("cosign", agentId, receiptHash, proof, root, auth, qx, qy)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackCosign is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x7ee8b68a.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function cosign(uint256 agentId, bytes32 receiptHash, bytes32[] proof, bytes32 root, (bytes32,bytes32,uint256,uint256,bytes,string) auth, bytes32 qx, bytes32 qy) returns()
func (receiptAnchor *ReceiptAnchor) TryPackCosign(agentId *big.Int, receiptHash [32]byte, proof [][32]byte, root [32]byte, auth WebAuthnWebAuthnAuth, qx [32]byte, qy [32]byte) ([]byte, error) {
	return receiptAnchor.abi.Pack("cosign", agentId, receiptHash, proof, root, auth, qx, qy)
}

// PackCosignK is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x69a023c7.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function cosignK(uint256 agentId, bytes32 receiptHash, bytes32[] proof, bytes32 root, bytes signature) returns()
func (receiptAnchor *ReceiptAnchor) PackCosignK(agentId *big.Int, receiptHash [32]byte, proof [][32]byte, root [32]byte, signature []byte) []byte {
	enc, err := receiptAnchor.abi.Pack("cosignK", agentId, receiptHash, proof, root, signature)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackCosignK is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x69a023c7.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function cosignK(uint256 agentId, bytes32 receiptHash, bytes32[] proof, bytes32 root, bytes signature) returns()
func (receiptAnchor *ReceiptAnchor) TryPackCosignK(agentId *big.Int, receiptHash [32]byte, proof [][32]byte, root [32]byte, signature []byte) ([]byte, error) {
	return receiptAnchor.abi.Pack("cosignK", agentId, receiptHash, proof, root, signature)
}

// PackCosigned is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xf2b1deb9.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function cosigned(bytes32 receiptHash, bytes32 keyHash) view returns(bool)
func (receiptAnchor *ReceiptAnchor) PackCosigned(receiptHash [32]byte, keyHash [32]byte) []byte {
	enc, err := receiptAnchor.abi.Pack("cosigned", receiptHash, keyHash)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackCosigned is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xf2b1deb9.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function cosigned(bytes32 receiptHash, bytes32 keyHash) view returns(bool)
func (receiptAnchor *ReceiptAnchor) TryPackCosigned(receiptHash [32]byte, keyHash [32]byte) ([]byte, error) {
	return receiptAnchor.abi.Pack("cosigned", receiptHash, keyHash)
}

// UnpackCosigned is the Go binding that unpacks the parameters returned
// from invoking the contract method with ID 0xf2b1deb9.
//
// Solidity: function cosigned(bytes32 receiptHash, bytes32 keyHash) view returns(bool)
func (receiptAnchor *ReceiptAnchor) UnpackCosigned(data []byte) (bool, error) {
	out, err := receiptAnchor.abi.Unpack("cosigned", data)
	if err != nil {
		return *new(bool), err
	}
	out0 := *abi.ConvertType(out[0], new(bool)).(*bool)
	return out0, nil
}

// PackCosignedK is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x8e58f7c5.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function cosignedK(bytes32 receiptHash, address signer) view returns(bool)
func (receiptAnchor *ReceiptAnchor) PackCosignedK(receiptHash [32]byte, signer common.Address) []byte {
	enc, err := receiptAnchor.abi.Pack("cosignedK", receiptHash, signer)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackCosignedK is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x8e58f7c5.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function cosignedK(bytes32 receiptHash, address signer) view returns(bool)
func (receiptAnchor *ReceiptAnchor) TryPackCosignedK(receiptHash [32]byte, signer common.Address) ([]byte, error) {
	return receiptAnchor.abi.Pack("cosignedK", receiptHash, signer)
}

// UnpackCosignedK is the Go binding that unpacks the parameters returned
// from invoking the contract method with ID 0x8e58f7c5.
//
// Solidity: function cosignedK(bytes32 receiptHash, address signer) view returns(bool)
func (receiptAnchor *ReceiptAnchor) UnpackCosignedK(data []byte) (bool, error) {
	out, err := receiptAnchor.abi.Unpack("cosignedK", data)
	if err != nil {
		return *new(bool), err
	}
	out0 := *abi.ConvertType(out[0], new(bool)).(*bool)
	return out0, nil
}

// PackHostKeys is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x0093e7a0.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function hostKeys(uint256 agentId) view returns(bytes32 qx, bytes32 qy)
func (receiptAnchor *ReceiptAnchor) PackHostKeys(agentId *big.Int) []byte {
	enc, err := receiptAnchor.abi.Pack("hostKeys", agentId)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackHostKeys is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x0093e7a0.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function hostKeys(uint256 agentId) view returns(bytes32 qx, bytes32 qy)
func (receiptAnchor *ReceiptAnchor) TryPackHostKeys(agentId *big.Int) ([]byte, error) {
	return receiptAnchor.abi.Pack("hostKeys", agentId)
}

// HostKeysOutput serves as a container for the return parameters of contract
// method HostKeys.
type HostKeysOutput struct {
	Qx [32]byte
	Qy [32]byte
}

// UnpackHostKeys is the Go binding that unpacks the parameters returned
// from invoking the contract method with ID 0x0093e7a0.
//
// Solidity: function hostKeys(uint256 agentId) view returns(bytes32 qx, bytes32 qy)
func (receiptAnchor *ReceiptAnchor) UnpackHostKeys(data []byte) (HostKeysOutput, error) {
	out, err := receiptAnchor.abi.Unpack("hostKeys", data)
	outstruct := new(HostKeysOutput)
	if err != nil {
		return *outstruct, err
	}
	outstruct.Qx = *abi.ConvertType(out[0], new([32]byte)).(*[32]byte)
	outstruct.Qy = *abi.ConvertType(out[1], new([32]byte)).(*[32]byte)
	return *outstruct, nil
}

// PackIdentity is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x2c159a1a.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function identity() view returns(address)
func (receiptAnchor *ReceiptAnchor) PackIdentity() []byte {
	enc, err := receiptAnchor.abi.Pack("identity")
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackIdentity is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x2c159a1a.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function identity() view returns(address)
func (receiptAnchor *ReceiptAnchor) TryPackIdentity() ([]byte, error) {
	return receiptAnchor.abi.Pack("identity")
}

// UnpackIdentity is the Go binding that unpacks the parameters returned
// from invoking the contract method with ID 0x2c159a1a.
//
// Solidity: function identity() view returns(address)
func (receiptAnchor *ReceiptAnchor) UnpackIdentity(data []byte) (common.Address, error) {
	out, err := receiptAnchor.abi.Unpack("identity", data)
	if err != nil {
		return *new(common.Address), err
	}
	out0 := *abi.ConvertType(out[0], new(common.Address)).(*common.Address)
	return out0, nil
}

// PackKeyHashOf is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xa92c1567.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function keyHashOf(bytes32 qx, bytes32 qy) pure returns(bytes32)
func (receiptAnchor *ReceiptAnchor) PackKeyHashOf(qx [32]byte, qy [32]byte) []byte {
	enc, err := receiptAnchor.abi.Pack("keyHashOf", qx, qy)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackKeyHashOf is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xa92c1567.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function keyHashOf(bytes32 qx, bytes32 qy) pure returns(bytes32)
func (receiptAnchor *ReceiptAnchor) TryPackKeyHashOf(qx [32]byte, qy [32]byte) ([]byte, error) {
	return receiptAnchor.abi.Pack("keyHashOf", qx, qy)
}

// UnpackKeyHashOf is the Go binding that unpacks the parameters returned
// from invoking the contract method with ID 0xa92c1567.
//
// Solidity: function keyHashOf(bytes32 qx, bytes32 qy) pure returns(bytes32)
func (receiptAnchor *ReceiptAnchor) UnpackKeyHashOf(data []byte) ([32]byte, error) {
	out, err := receiptAnchor.abi.Unpack("keyHashOf", data)
	if err != nil {
		return *new([32]byte), err
	}
	out0 := *abi.ConvertType(out[0], new([32]byte)).(*[32]byte)
	return out0, nil
}

// PackLeafOf is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x4ee876dd.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function leafOf(bytes32 receiptHash) pure returns(bytes32)
func (receiptAnchor *ReceiptAnchor) PackLeafOf(receiptHash [32]byte) []byte {
	enc, err := receiptAnchor.abi.Pack("leafOf", receiptHash)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackLeafOf is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x4ee876dd.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function leafOf(bytes32 receiptHash) pure returns(bytes32)
func (receiptAnchor *ReceiptAnchor) TryPackLeafOf(receiptHash [32]byte) ([]byte, error) {
	return receiptAnchor.abi.Pack("leafOf", receiptHash)
}

// UnpackLeafOf is the Go binding that unpacks the parameters returned
// from invoking the contract method with ID 0x4ee876dd.
//
// Solidity: function leafOf(bytes32 receiptHash) pure returns(bytes32)
func (receiptAnchor *ReceiptAnchor) UnpackLeafOf(data []byte) ([32]byte, error) {
	out, err := receiptAnchor.abi.Unpack("leafOf", data)
	if err != nil {
		return *new([32]byte), err
	}
	out0 := *abi.ConvertType(out[0], new([32]byte)).(*[32]byte)
	return out0, nil
}

// PackRequireUV is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xd91e2594.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function requireUV() view returns(bool)
func (receiptAnchor *ReceiptAnchor) PackRequireUV() []byte {
	enc, err := receiptAnchor.abi.Pack("requireUV")
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackRequireUV is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xd91e2594.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function requireUV() view returns(bool)
func (receiptAnchor *ReceiptAnchor) TryPackRequireUV() ([]byte, error) {
	return receiptAnchor.abi.Pack("requireUV")
}

// UnpackRequireUV is the Go binding that unpacks the parameters returned
// from invoking the contract method with ID 0xd91e2594.
//
// Solidity: function requireUV() view returns(bool)
func (receiptAnchor *ReceiptAnchor) UnpackRequireUV(data []byte) (bool, error) {
	out, err := receiptAnchor.abi.Unpack("requireUV", data)
	if err != nil {
		return *new(bool), err
	}
	out0 := *abi.ConvertType(out[0], new(bool)).(*bool)
	return out0, nil
}

// PackSetHostKey is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xb4c17680.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function setHostKey(uint256 agentId, bytes32 qx, bytes32 qy) returns()
func (receiptAnchor *ReceiptAnchor) PackSetHostKey(agentId *big.Int, qx [32]byte, qy [32]byte) []byte {
	enc, err := receiptAnchor.abi.Pack("setHostKey", agentId, qx, qy)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackSetHostKey is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xb4c17680.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function setHostKey(uint256 agentId, bytes32 qx, bytes32 qy) returns()
func (receiptAnchor *ReceiptAnchor) TryPackSetHostKey(agentId *big.Int, qx [32]byte, qy [32]byte) ([]byte, error) {
	return receiptAnchor.abi.Pack("setHostKey", agentId, qx, qy)
}

// PackVerifyReceipt is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xd89f5cc1.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function verifyReceipt(uint256 agentId, bytes32 receiptHash, bytes32[] proof, bytes32 root) view returns(bool)
func (receiptAnchor *ReceiptAnchor) PackVerifyReceipt(agentId *big.Int, receiptHash [32]byte, proof [][32]byte, root [32]byte) []byte {
	enc, err := receiptAnchor.abi.Pack("verifyReceipt", agentId, receiptHash, proof, root)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackVerifyReceipt is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xd89f5cc1.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function verifyReceipt(uint256 agentId, bytes32 receiptHash, bytes32[] proof, bytes32 root) view returns(bool)
func (receiptAnchor *ReceiptAnchor) TryPackVerifyReceipt(agentId *big.Int, receiptHash [32]byte, proof [][32]byte, root [32]byte) ([]byte, error) {
	return receiptAnchor.abi.Pack("verifyReceipt", agentId, receiptHash, proof, root)
}

// UnpackVerifyReceipt is the Go binding that unpacks the parameters returned
// from invoking the contract method with ID 0xd89f5cc1.
//
// Solidity: function verifyReceipt(uint256 agentId, bytes32 receiptHash, bytes32[] proof, bytes32 root) view returns(bool)
func (receiptAnchor *ReceiptAnchor) UnpackVerifyReceipt(data []byte) (bool, error) {
	out, err := receiptAnchor.abi.Unpack("verifyReceipt", data)
	if err != nil {
		return *new(bool), err
	}
	out0 := *abi.ConvertType(out[0], new(bool)).(*bool)
	return out0, nil
}

// ReceiptAnchorAnchored represents a Anchored event raised by the ReceiptAnchor contract.
type ReceiptAnchorAnchored struct {
	AgentId *big.Int
	Root    [32]byte
	Count   uint32
	KeyHash [32]byte
	Raw     *types.Log // Blockchain specific contextual infos
}

const ReceiptAnchorAnchoredEventName = "Anchored"

// ContractEventName returns the user-defined event name.
func (ReceiptAnchorAnchored) ContractEventName() string {
	return ReceiptAnchorAnchoredEventName
}

// UnpackAnchoredEvent is the Go binding that unpacks the event data emitted
// by contract.
//
// Solidity: event Anchored(uint256 indexed agentId, bytes32 indexed root, uint32 count, bytes32 keyHash)
func (receiptAnchor *ReceiptAnchor) UnpackAnchoredEvent(log *types.Log) (*ReceiptAnchorAnchored, error) {
	event := "Anchored"
	if len(log.Topics) == 0 {
		return nil, bind.ErrNoEventSignature
	}
	if log.Topics[0] != receiptAnchor.abi.Events[event].ID {
		return nil, bind.ErrEventSignatureMismatch
	}
	out := new(ReceiptAnchorAnchored)
	if len(log.Data) > 0 {
		if err := receiptAnchor.abi.UnpackIntoInterface(out, event, log.Data); err != nil {
			return nil, err
		}
	}
	var indexed abi.Arguments
	for _, arg := range receiptAnchor.abi.Events[event].Inputs {
		if arg.Indexed {
			indexed = append(indexed, arg)
		}
	}
	if err := abi.ParseTopics(out, indexed, log.Topics[1:]); err != nil {
		return nil, err
	}
	out.Raw = log
	return out, nil
}

// ReceiptAnchorCosigned represents a Cosigned event raised by the ReceiptAnchor contract.
type ReceiptAnchorCosigned struct {
	ReceiptHash  [32]byte
	RequesterKey [32]byte
	AgentId      *big.Int
	Root         [32]byte
	Raw          *types.Log // Blockchain specific contextual infos
}

const ReceiptAnchorCosignedEventName = "Cosigned"

// ContractEventName returns the user-defined event name.
func (ReceiptAnchorCosigned) ContractEventName() string {
	return ReceiptAnchorCosignedEventName
}

// UnpackCosignedEvent is the Go binding that unpacks the event data emitted
// by contract.
//
// Solidity: event Cosigned(bytes32 indexed receiptHash, bytes32 indexed requesterKey, uint256 indexed agentId, bytes32 root)
func (receiptAnchor *ReceiptAnchor) UnpackCosignedEvent(log *types.Log) (*ReceiptAnchorCosigned, error) {
	event := "Cosigned"
	if len(log.Topics) == 0 {
		return nil, bind.ErrNoEventSignature
	}
	if log.Topics[0] != receiptAnchor.abi.Events[event].ID {
		return nil, bind.ErrEventSignatureMismatch
	}
	out := new(ReceiptAnchorCosigned)
	if len(log.Data) > 0 {
		if err := receiptAnchor.abi.UnpackIntoInterface(out, event, log.Data); err != nil {
			return nil, err
		}
	}
	var indexed abi.Arguments
	for _, arg := range receiptAnchor.abi.Events[event].Inputs {
		if arg.Indexed {
			indexed = append(indexed, arg)
		}
	}
	if err := abi.ParseTopics(out, indexed, log.Topics[1:]); err != nil {
		return nil, err
	}
	out.Raw = log
	return out, nil
}

// ReceiptAnchorCosignedK represents a CosignedK event raised by the ReceiptAnchor contract.
type ReceiptAnchorCosignedK struct {
	ReceiptHash [32]byte
	Signer      common.Address
	AgentId     *big.Int
	Root        [32]byte
	Raw         *types.Log // Blockchain specific contextual infos
}

const ReceiptAnchorCosignedKEventName = "CosignedK"

// ContractEventName returns the user-defined event name.
func (ReceiptAnchorCosignedK) ContractEventName() string {
	return ReceiptAnchorCosignedKEventName
}

// UnpackCosignedKEvent is the Go binding that unpacks the event data emitted
// by contract.
//
// Solidity: event CosignedK(bytes32 indexed receiptHash, address indexed signer, uint256 indexed agentId, bytes32 root)
func (receiptAnchor *ReceiptAnchor) UnpackCosignedKEvent(log *types.Log) (*ReceiptAnchorCosignedK, error) {
	event := "CosignedK"
	if len(log.Topics) == 0 {
		return nil, bind.ErrNoEventSignature
	}
	if log.Topics[0] != receiptAnchor.abi.Events[event].ID {
		return nil, bind.ErrEventSignatureMismatch
	}
	out := new(ReceiptAnchorCosignedK)
	if len(log.Data) > 0 {
		if err := receiptAnchor.abi.UnpackIntoInterface(out, event, log.Data); err != nil {
			return nil, err
		}
	}
	var indexed abi.Arguments
	for _, arg := range receiptAnchor.abi.Events[event].Inputs {
		if arg.Indexed {
			indexed = append(indexed, arg)
		}
	}
	if err := abi.ParseTopics(out, indexed, log.Topics[1:]); err != nil {
		return nil, err
	}
	out.Raw = log
	return out, nil
}

// ReceiptAnchorHostKeySet represents a HostKeySet event raised by the ReceiptAnchor contract.
type ReceiptAnchorHostKeySet struct {
	AgentId *big.Int
	KeyHash [32]byte
	Qx      [32]byte
	Qy      [32]byte
	Raw     *types.Log // Blockchain specific contextual infos
}

const ReceiptAnchorHostKeySetEventName = "HostKeySet"

// ContractEventName returns the user-defined event name.
func (ReceiptAnchorHostKeySet) ContractEventName() string {
	return ReceiptAnchorHostKeySetEventName
}

// UnpackHostKeySetEvent is the Go binding that unpacks the event data emitted
// by contract.
//
// Solidity: event HostKeySet(uint256 indexed agentId, bytes32 indexed keyHash, bytes32 qx, bytes32 qy)
func (receiptAnchor *ReceiptAnchor) UnpackHostKeySetEvent(log *types.Log) (*ReceiptAnchorHostKeySet, error) {
	event := "HostKeySet"
	if len(log.Topics) == 0 {
		return nil, bind.ErrNoEventSignature
	}
	if log.Topics[0] != receiptAnchor.abi.Events[event].ID {
		return nil, bind.ErrEventSignatureMismatch
	}
	out := new(ReceiptAnchorHostKeySet)
	if len(log.Data) > 0 {
		if err := receiptAnchor.abi.UnpackIntoInterface(out, event, log.Data); err != nil {
			return nil, err
		}
	}
	var indexed abi.Arguments
	for _, arg := range receiptAnchor.abi.Events[event].Inputs {
		if arg.Indexed {
			indexed = append(indexed, arg)
		}
	}
	if err := abi.ParseTopics(out, indexed, log.Topics[1:]); err != nil {
		return nil, err
	}
	out.Raw = log
	return out, nil
}

// UnpackError attempts to decode the provided error data using user-defined
// error definitions.
func (receiptAnchor *ReceiptAnchor) UnpackError(raw []byte) (any, error) {
	if bytes.Equal(raw[:4], receiptAnchor.abi.Errors["AlreadyCosigned"].ID.Bytes()[:4]) {
		return receiptAnchor.UnpackAlreadyCosignedError(raw[4:])
	}
	if bytes.Equal(raw[:4], receiptAnchor.abi.Errors["BadCosignature"].ID.Bytes()[:4]) {
		return receiptAnchor.UnpackBadCosignatureError(raw[4:])
	}
	if bytes.Equal(raw[:4], receiptAnchor.abi.Errors["BadHostSignature"].ID.Bytes()[:4]) {
		return receiptAnchor.UnpackBadHostSignatureError(raw[4:])
	}
	if bytes.Equal(raw[:4], receiptAnchor.abi.Errors["EmptyBatch"].ID.Bytes()[:4]) {
		return receiptAnchor.UnpackEmptyBatchError(raw[4:])
	}
	if bytes.Equal(raw[:4], receiptAnchor.abi.Errors["InvalidPublicKey"].ID.Bytes()[:4]) {
		return receiptAnchor.UnpackInvalidPublicKeyError(raw[4:])
	}
	if bytes.Equal(raw[:4], receiptAnchor.abi.Errors["NotAgentOwner"].ID.Bytes()[:4]) {
		return receiptAnchor.UnpackNotAgentOwnerError(raw[4:])
	}
	if bytes.Equal(raw[:4], receiptAnchor.abi.Errors["ReceiptNotAnchored"].ID.Bytes()[:4]) {
		return receiptAnchor.UnpackReceiptNotAnchoredError(raw[4:])
	}
	if bytes.Equal(raw[:4], receiptAnchor.abi.Errors["RootAlreadyAnchored"].ID.Bytes()[:4]) {
		return receiptAnchor.UnpackRootAlreadyAnchoredError(raw[4:])
	}
	if bytes.Equal(raw[:4], receiptAnchor.abi.Errors["UnknownHost"].ID.Bytes()[:4]) {
		return receiptAnchor.UnpackUnknownHostError(raw[4:])
	}
	return nil, errors.New("Unknown error")
}

// ReceiptAnchorAlreadyCosigned represents a AlreadyCosigned error raised by the ReceiptAnchor contract.
type ReceiptAnchorAlreadyCosigned struct {
}

// ErrorID returns the hash of canonical representation of the error's signature.
//
// Solidity: error AlreadyCosigned()
func ReceiptAnchorAlreadyCosignedErrorID() common.Hash {
	return common.HexToHash("0x0966d5c032393c90d7c8efe8024a0d5a5844a032a150e8672f6a243923567c90")
}

// UnpackAlreadyCosignedError is the Go binding used to decode the provided
// error data into the corresponding Go error struct.
//
// Solidity: error AlreadyCosigned()
func (receiptAnchor *ReceiptAnchor) UnpackAlreadyCosignedError(raw []byte) (*ReceiptAnchorAlreadyCosigned, error) {
	out := new(ReceiptAnchorAlreadyCosigned)
	if err := receiptAnchor.abi.UnpackIntoInterface(out, "AlreadyCosigned", raw); err != nil {
		return nil, err
	}
	return out, nil
}

// ReceiptAnchorBadCosignature represents a BadCosignature error raised by the ReceiptAnchor contract.
type ReceiptAnchorBadCosignature struct {
}

// ErrorID returns the hash of canonical representation of the error's signature.
//
// Solidity: error BadCosignature()
func ReceiptAnchorBadCosignatureErrorID() common.Hash {
	return common.HexToHash("0xb6b1827ddfc6f1d8ea154813f14b394fac8f8b5daad31558cfc721b68189da69")
}

// UnpackBadCosignatureError is the Go binding used to decode the provided
// error data into the corresponding Go error struct.
//
// Solidity: error BadCosignature()
func (receiptAnchor *ReceiptAnchor) UnpackBadCosignatureError(raw []byte) (*ReceiptAnchorBadCosignature, error) {
	out := new(ReceiptAnchorBadCosignature)
	if err := receiptAnchor.abi.UnpackIntoInterface(out, "BadCosignature", raw); err != nil {
		return nil, err
	}
	return out, nil
}

// ReceiptAnchorBadHostSignature represents a BadHostSignature error raised by the ReceiptAnchor contract.
type ReceiptAnchorBadHostSignature struct {
}

// ErrorID returns the hash of canonical representation of the error's signature.
//
// Solidity: error BadHostSignature()
func ReceiptAnchorBadHostSignatureErrorID() common.Hash {
	return common.HexToHash("0x46b4d765264e3c0aa338523f89b7075a8c378a6c56eef1df2a3e69672b69b370")
}

// UnpackBadHostSignatureError is the Go binding used to decode the provided
// error data into the corresponding Go error struct.
//
// Solidity: error BadHostSignature()
func (receiptAnchor *ReceiptAnchor) UnpackBadHostSignatureError(raw []byte) (*ReceiptAnchorBadHostSignature, error) {
	out := new(ReceiptAnchorBadHostSignature)
	if err := receiptAnchor.abi.UnpackIntoInterface(out, "BadHostSignature", raw); err != nil {
		return nil, err
	}
	return out, nil
}

// ReceiptAnchorEmptyBatch represents a EmptyBatch error raised by the ReceiptAnchor contract.
type ReceiptAnchorEmptyBatch struct {
}

// ErrorID returns the hash of canonical representation of the error's signature.
//
// Solidity: error EmptyBatch()
func ReceiptAnchorEmptyBatchErrorID() common.Hash {
	return common.HexToHash("0xc2e5347df6cf8d1bf68f8a9651642312bd381b900d857d97cd665976180d6ae0")
}

// UnpackEmptyBatchError is the Go binding used to decode the provided
// error data into the corresponding Go error struct.
//
// Solidity: error EmptyBatch()
func (receiptAnchor *ReceiptAnchor) UnpackEmptyBatchError(raw []byte) (*ReceiptAnchorEmptyBatch, error) {
	out := new(ReceiptAnchorEmptyBatch)
	if err := receiptAnchor.abi.UnpackIntoInterface(out, "EmptyBatch", raw); err != nil {
		return nil, err
	}
	return out, nil
}

// ReceiptAnchorInvalidPublicKey represents a InvalidPublicKey error raised by the ReceiptAnchor contract.
type ReceiptAnchorInvalidPublicKey struct {
}

// ErrorID returns the hash of canonical representation of the error's signature.
//
// Solidity: error InvalidPublicKey()
func ReceiptAnchorInvalidPublicKeyErrorID() common.Hash {
	return common.HexToHash("0xa2d0fee854985cb3d3a394146b5df1c41d5b4d6fcede7fc57a3c05a49b2f3e73")
}

// UnpackInvalidPublicKeyError is the Go binding used to decode the provided
// error data into the corresponding Go error struct.
//
// Solidity: error InvalidPublicKey()
func (receiptAnchor *ReceiptAnchor) UnpackInvalidPublicKeyError(raw []byte) (*ReceiptAnchorInvalidPublicKey, error) {
	out := new(ReceiptAnchorInvalidPublicKey)
	if err := receiptAnchor.abi.UnpackIntoInterface(out, "InvalidPublicKey", raw); err != nil {
		return nil, err
	}
	return out, nil
}

// ReceiptAnchorNotAgentOwner represents a NotAgentOwner error raised by the ReceiptAnchor contract.
type ReceiptAnchorNotAgentOwner struct {
}

// ErrorID returns the hash of canonical representation of the error's signature.
//
// Solidity: error NotAgentOwner()
func ReceiptAnchorNotAgentOwnerErrorID() common.Hash {
	return common.HexToHash("0x390772fcbaec6337d9b7085dee1161a4ec22a04efbc91069894e481cba533be4")
}

// UnpackNotAgentOwnerError is the Go binding used to decode the provided
// error data into the corresponding Go error struct.
//
// Solidity: error NotAgentOwner()
func (receiptAnchor *ReceiptAnchor) UnpackNotAgentOwnerError(raw []byte) (*ReceiptAnchorNotAgentOwner, error) {
	out := new(ReceiptAnchorNotAgentOwner)
	if err := receiptAnchor.abi.UnpackIntoInterface(out, "NotAgentOwner", raw); err != nil {
		return nil, err
	}
	return out, nil
}

// ReceiptAnchorReceiptNotAnchored represents a ReceiptNotAnchored error raised by the ReceiptAnchor contract.
type ReceiptAnchorReceiptNotAnchored struct {
}

// ErrorID returns the hash of canonical representation of the error's signature.
//
// Solidity: error ReceiptNotAnchored()
func ReceiptAnchorReceiptNotAnchoredErrorID() common.Hash {
	return common.HexToHash("0x1d9923e754e73aad993c13bec35d5d673150c8073cc445ba547e9cc06683fb4c")
}

// UnpackReceiptNotAnchoredError is the Go binding used to decode the provided
// error data into the corresponding Go error struct.
//
// Solidity: error ReceiptNotAnchored()
func (receiptAnchor *ReceiptAnchor) UnpackReceiptNotAnchoredError(raw []byte) (*ReceiptAnchorReceiptNotAnchored, error) {
	out := new(ReceiptAnchorReceiptNotAnchored)
	if err := receiptAnchor.abi.UnpackIntoInterface(out, "ReceiptNotAnchored", raw); err != nil {
		return nil, err
	}
	return out, nil
}

// ReceiptAnchorRootAlreadyAnchored represents a RootAlreadyAnchored error raised by the ReceiptAnchor contract.
type ReceiptAnchorRootAlreadyAnchored struct {
}

// ErrorID returns the hash of canonical representation of the error's signature.
//
// Solidity: error RootAlreadyAnchored()
func ReceiptAnchorRootAlreadyAnchoredErrorID() common.Hash {
	return common.HexToHash("0x6a95bdbfa2a0d71e6878085e8bea7b486061ce5c2595de81bf274cadfcedf1aa")
}

// UnpackRootAlreadyAnchoredError is the Go binding used to decode the provided
// error data into the corresponding Go error struct.
//
// Solidity: error RootAlreadyAnchored()
func (receiptAnchor *ReceiptAnchor) UnpackRootAlreadyAnchoredError(raw []byte) (*ReceiptAnchorRootAlreadyAnchored, error) {
	out := new(ReceiptAnchorRootAlreadyAnchored)
	if err := receiptAnchor.abi.UnpackIntoInterface(out, "RootAlreadyAnchored", raw); err != nil {
		return nil, err
	}
	return out, nil
}

// ReceiptAnchorUnknownHost represents a UnknownHost error raised by the ReceiptAnchor contract.
type ReceiptAnchorUnknownHost struct {
}

// ErrorID returns the hash of canonical representation of the error's signature.
//
// Solidity: error UnknownHost()
func ReceiptAnchorUnknownHostErrorID() common.Hash {
	return common.HexToHash("0xbad0108e96388f51455d71b391f1270f91416884b9b62b9c2444f3a78602dbfc")
}

// UnpackUnknownHostError is the Go binding used to decode the provided
// error data into the corresponding Go error struct.
//
// Solidity: error UnknownHost()
func (receiptAnchor *ReceiptAnchor) UnpackUnknownHostError(raw []byte) (*ReceiptAnchorUnknownHost, error) {
	out := new(ReceiptAnchorUnknownHost)
	if err := receiptAnchor.abi.UnpackIntoInterface(out, "UnknownHost", raw); err != nil {
		return nil, err
	}
	return out, nil
}

// VerifierRegistryMetaData contains all meta data concerning the VerifierRegistry contract.
var VerifierRegistryMetaData = bind.MetaData{
	ABI: "[{\"inputs\":[{\"internalType\":\"contractAgentOwners\",\"name\":\"identityRegistry\",\"type\":\"address\"}],\"stateMutability\":\"nonpayable\",\"type\":\"constructor\"},{\"inputs\":[],\"name\":\"BadCounts\",\"type\":\"error\"},{\"inputs\":[],\"name\":\"BadInterval\",\"type\":\"error\"},{\"inputs\":[],\"name\":\"FutureTimestamp\",\"type\":\"error\"},{\"inputs\":[],\"name\":\"NotAgentOwner\",\"type\":\"error\"},{\"inputs\":[],\"name\":\"NotVerifier\",\"type\":\"error\"},{\"inputs\":[],\"name\":\"StaleGrade\",\"type\":\"error\"},{\"anonymous\":false,\"inputs\":[{\"indexed\":true,\"internalType\":\"address\",\"name\":\"verifier\",\"type\":\"address\"},{\"indexed\":true,\"internalType\":\"uint256\",\"name\":\"verifierAgentId\",\"type\":\"uint256\"},{\"indexed\":true,\"internalType\":\"bytes32\",\"name\":\"model\",\"type\":\"bytes32\"},{\"indexed\":false,\"internalType\":\"bytes32\",\"name\":\"hostKey\",\"type\":\"bytes32\"},{\"indexed\":false,\"internalType\":\"uint32\",\"name\":\"passed\",\"type\":\"uint32\"},{\"indexed\":false,\"internalType\":\"uint32\",\"name\":\"total\",\"type\":\"uint32\"},{\"indexed\":false,\"internalType\":\"uint16\",\"name\":\"ciLowBps\",\"type\":\"uint16\"},{\"indexed\":false,\"internalType\":\"uint16\",\"name\":\"ciHighBps\",\"type\":\"uint16\"},{\"indexed\":false,\"internalType\":\"bytes32\",\"name\":\"checks\",\"type\":\"bytes32\"},{\"indexed\":false,\"internalType\":\"bytes32\",\"name\":\"refModel\",\"type\":\"bytes32\"},{\"indexed\":false,\"internalType\":\"bytes32\",\"name\":\"evidence\",\"type\":\"bytes32\"},{\"indexed\":false,\"internalType\":\"uint64\",\"name\":\"t\",\"type\":\"uint64\"}],\"name\":\"GradePosted\",\"type\":\"event\"},{\"anonymous\":false,\"inputs\":[{\"indexed\":true,\"internalType\":\"address\",\"name\":\"verifier\",\"type\":\"address\"},{\"indexed\":true,\"internalType\":\"uint256\",\"name\":\"agentId\",\"type\":\"uint256\"}],\"name\":\"VerifierRegistered\",\"type\":\"event\"},{\"inputs\":[{\"internalType\":\"bytes32\",\"name\":\"model\",\"type\":\"bytes32\"},{\"internalType\":\"bytes32\",\"name\":\"hostKey\",\"type\":\"bytes32\"},{\"internalType\":\"address[]\",\"name\":\"trusted\",\"type\":\"address[]\"}],\"name\":\"gradeOf\",\"outputs\":[{\"components\":[{\"internalType\":\"bytes32\",\"name\":\"model\",\"type\":\"bytes32\"},{\"internalType\":\"bytes32\",\"name\":\"hostKey\",\"type\":\"bytes32\"},{\"internalType\":\"bytes32\",\"name\":\"checks\",\"type\":\"bytes32\"},{\"internalType\":\"uint32\",\"name\":\"passed\",\"type\":\"uint32\"},{\"internalType\":\"uint32\",\"name\":\"total\",\"type\":\"uint32\"},{\"internalType\":\"uint16\",\"name\":\"ciLowBps\",\"type\":\"uint16\"},{\"internalType\":\"uint16\",\"name\":\"ciHighBps\",\"type\":\"uint16\"},{\"internalType\":\"bytes32\",\"name\":\"refModel\",\"type\":\"bytes32\"},{\"internalType\":\"bytes32\",\"name\":\"evidence\",\"type\":\"bytes32\"},{\"internalType\":\"uint64\",\"name\":\"t\",\"type\":\"uint64\"}],\"internalType\":\"structGrade\",\"name\":\"grade\",\"type\":\"tuple\"},{\"internalType\":\"address\",\"name\":\"by\",\"type\":\"address\"}],\"stateMutability\":\"view\",\"type\":\"function\"},{\"inputs\":[],\"name\":\"identity\",\"outputs\":[{\"internalType\":\"contractAgentOwners\",\"name\":\"\",\"type\":\"address\"}],\"stateMutability\":\"view\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"address\",\"name\":\"verifier\",\"type\":\"address\"},{\"internalType\":\"bytes32\",\"name\":\"model\",\"type\":\"bytes32\"},{\"internalType\":\"bytes32\",\"name\":\"hostKey\",\"type\":\"bytes32\"}],\"name\":\"latestGrade\",\"outputs\":[{\"components\":[{\"internalType\":\"bytes32\",\"name\":\"model\",\"type\":\"bytes32\"},{\"internalType\":\"bytes32\",\"name\":\"hostKey\",\"type\":\"bytes32\"},{\"internalType\":\"bytes32\",\"name\":\"checks\",\"type\":\"bytes32\"},{\"internalType\":\"uint32\",\"name\":\"passed\",\"type\":\"uint32\"},{\"internalType\":\"uint32\",\"name\":\"total\",\"type\":\"uint32\"},{\"internalType\":\"uint16\",\"name\":\"ciLowBps\",\"type\":\"uint16\"},{\"internalType\":\"uint16\",\"name\":\"ciHighBps\",\"type\":\"uint16\"},{\"internalType\":\"bytes32\",\"name\":\"refModel\",\"type\":\"bytes32\"},{\"internalType\":\"bytes32\",\"name\":\"evidence\",\"type\":\"bytes32\"},{\"internalType\":\"uint64\",\"name\":\"t\",\"type\":\"uint64\"}],\"internalType\":\"structGrade\",\"name\":\"\",\"type\":\"tuple\"}],\"stateMutability\":\"view\",\"type\":\"function\"},{\"inputs\":[{\"components\":[{\"internalType\":\"bytes32\",\"name\":\"model\",\"type\":\"bytes32\"},{\"internalType\":\"bytes32\",\"name\":\"hostKey\",\"type\":\"bytes32\"},{\"internalType\":\"bytes32\",\"name\":\"checks\",\"type\":\"bytes32\"},{\"internalType\":\"uint32\",\"name\":\"passed\",\"type\":\"uint32\"},{\"internalType\":\"uint32\",\"name\":\"total\",\"type\":\"uint32\"},{\"internalType\":\"uint16\",\"name\":\"ciLowBps\",\"type\":\"uint16\"},{\"internalType\":\"uint16\",\"name\":\"ciHighBps\",\"type\":\"uint16\"},{\"internalType\":\"bytes32\",\"name\":\"refModel\",\"type\":\"bytes32\"},{\"internalType\":\"bytes32\",\"name\":\"evidence\",\"type\":\"bytes32\"},{\"internalType\":\"uint64\",\"name\":\"t\",\"type\":\"uint64\"}],\"internalType\":\"structGrade\",\"name\":\"g\",\"type\":\"tuple\"}],\"name\":\"postGrade\",\"outputs\":[],\"stateMutability\":\"nonpayable\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"uint256\",\"name\":\"agentId\",\"type\":\"uint256\"}],\"name\":\"registerVerifier\",\"outputs\":[],\"stateMutability\":\"nonpayable\",\"type\":\"function\"},{\"inputs\":[{\"internalType\":\"address\",\"name\":\"verifier\",\"type\":\"address\"}],\"name\":\"verifierAgentId\",\"outputs\":[{\"internalType\":\"uint256\",\"name\":\"\",\"type\":\"uint256\"}],\"stateMutability\":\"view\",\"type\":\"function\"}]",
	ID:  "VerifierRegistry",
	Bin: "0x60a0604052348015600e575f5ffd5b50604051610bd1380380610bd1833981016040819052602b91603b565b6001600160a01b03166080526066565b5f60208284031215604a575f5ffd5b81516001600160a01b0381168114605f575f5ffd5b9392505050565b608051610b4661008b5f395f818160690152818161020c01526104020152610b465ff3fe608060405234801561000f575f5ffd5b5060043610610060575f3560e01c80632c159a1a1461006457806346d9ca3c146100a85780634e9e7c68146100c85780636b315814146100dd57806386a8e4c7146100fe578063e74a24ab1461012b575b5f5ffd5b61008b7f000000000000000000000000000000000000000000000000000000000000000081565b6040516001600160a01b0390911681526020015b60405180910390f35b6100bb6100b6366004610834565b61013e565b60405161009f9190610911565b6100db6100d6366004610926565b610207565b005b6100f06100eb36600461093d565b61028b565b60405161009f9291906109ba565b61011d61010c3660046109e2565b5f6020819052908152604090205481565b60405190815260200161009f565b6100db610139366004610a71565b6103e6565b6101466107b7565b506001600160a01b0383165f9081526001602081815260408084208685528252808420858552825292839020835161014081018552815481529281015491830191909152600281015492820192909252600382015463ffffffff8082166060840152640100000000820416608083015261ffff600160401b8204811660a0840152600160501b9091041660c0820152600482015460e082015260058201546101008201526006909101546001600160401b03166101208201525b9392505050565b6102327f00000000000000000000000000000000000000000000000000000000000000003383610659565b61024f57604051630e41dcbf60e21b815260040160405180910390fd5b335f81815260208190526040808220849055518392917f983b8264b64c9863a439320eb632213f6e5ca279753b012988656784757d977591a350565b6102936107b7565b5f5f5b838110156103dc575f60015f8787858181106102b4576102b4610b17565b90506020020160208101906102c991906109e2565b6001600160a01b0316815260208082019290925260409081015f9081208b825283528181208a8252909252902061012085015160068201549192506001600160401b03908116911611156103d3578086868481811061032a5761032a610b17565b905060200201602081019061033f91906109e2565b60408051610140810182528354815260018401546020820152600284015491810191909152600383015463ffffffff8082166060840152640100000000820416608083015261ffff600160401b8204811660a0840152600160501b9091041660c0820152600483015460e082015260058301546101008201526006909201546001600160401b031661012083015290945092505b50600101610296565b5094509492505050565b335f9081526020819052604090205480158061042a57506104287f00000000000000000000000000000000000000000000000000000000000000003383610659565b155b15610448576040516312331aab60e11b815260040160405180910390fd5b608082015163ffffffff1615806104725750816080015163ffffffff16826060015163ffffffff16115b15610490576040516305fcd7b560e31b815260040160405180910390fd5b8160c0015161ffff168260a0015161ffff1611806104bb575061271061ffff168260c0015161ffff16115b156104d9576040516355c6390560e11b815260040160405180910390fd5b428261012001516001600160401b0316111561050857604051630ff02cef60e01b815260040160405180910390fd5b335f9081526001602090815260408083208551845282528083208583015184529091529020600601546101208301516001600160401b039182169116116105625760405163031af3ef60e51b815260040160405180910390fd5b335f90815260016020818152604080842086518552825280842086830180518652925292839020855181559051918101919091559083015160028201556060830151600382018054608086015160a087015160c088015163ffffffff95861667ffffffffffffffff19948516176401000000009690931695909502919091176bffffffff00000000000000001916600160401b61ffff9283160261ffff60501b191617600160501b919094160292909217905560e084015160048301556101008401516005830155610120840151600690920180549091166001600160401b0390921691909117905561065582826106e4565b5050565b6040516331a9108f60e11b8152600481018290525f906001600160a01b03851690636352211e90602401602060405180830381865afa9250505080156106bc575060408051601f3d908101601f191682019092526106b991810190610b2b565b60015b6106c757505f610200565b836001600160a01b0316816001600160a01b031614915050610200565b815f015181336001600160a01b03167f4f9e96b4e54a14b4578de3f4ee0c940284e6cba05195f17f8743dd9d016adc3e8560200151866060015187608001518860a001518960c001518a604001518b60e001518c61010001518d61012001516040516107ab9998979695949392919098895263ffffffff97881660208a015295909616604088015261ffff938416606088015291909216608086015260a085019190915260c084015260e08301919091526001600160401b03166101008201526101200190565b60405180910390a45050565b6040518061014001604052805f81526020015f81526020015f81526020015f63ffffffff1681526020015f63ffffffff1681526020015f61ffff1681526020015f61ffff1681526020015f81526020015f81526020015f6001600160401b031681525090565b6001600160a01b0381168114610831575f5ffd5b50565b5f5f5f60608486031215610846575f5ffd5b83356108518161081d565b95602085013595506040909401359392505050565b8051825260208101516020830152604081015160408301526060810151610895606084018263ffffffff169052565b5060808101516108ad608084018263ffffffff169052565b5060a08101516108c360a084018261ffff169052565b5060c08101516108d960c084018261ffff169052565b5060e081015160e083015261010081015161010083015261012081015161090c6101208401826001600160401b03169052565b505050565b61014081016109208284610866565b92915050565b5f60208284031215610936575f5ffd5b5035919050565b5f5f5f5f60608587031215610950575f5ffd5b843593506020850135925060408501356001600160401b03811115610973575f5ffd5b8501601f81018713610983575f5ffd5b80356001600160401b03811115610998575f5ffd5b8760208260051b84010111156109ac575f5ffd5b949793965060200194505050565b61016081016109c98285610866565b6001600160a01b03929092166101409190910152919050565b5f602082840312156109f2575f5ffd5b81356102008161081d565b60405161014081016001600160401b0381118282101715610a2c57634e487b7160e01b5f52604160045260245ffd5b60405290565b803563ffffffff81168114610a45575f5ffd5b919050565b803561ffff81168114610a45575f5ffd5b80356001600160401b0381168114610a45575f5ffd5b5f610140828403128015610a83575f5ffd5b50610a8c6109fd565b823581526020808401359082015260408084013590820152610ab060608401610a32565b6060820152610ac160808401610a32565b6080820152610ad260a08401610a4a565b60a0820152610ae360c08401610a4a565b60c082015260e083810135908201526101008084013590820152610b0a6101208401610a5b565b6101208201529392505050565b634e487b7160e01b5f52603260045260245ffd5b5f60208284031215610b3b575f5ffd5b81516102008161081d56",
}

// VerifierRegistry is an auto generated Go binding around an Ethereum contract.
type VerifierRegistry struct {
	abi abi.ABI
}

// GetABI returns the ABI associated with this contract binding.
func (c *VerifierRegistry) GetABI() abi.ABI {
	return c.abi
}

// NewVerifierRegistry creates a new instance of VerifierRegistry.
func NewVerifierRegistry() *VerifierRegistry {
	parsed, err := VerifierRegistryMetaData.ParseABI()
	if err != nil {
		panic(errors.New("invalid ABI: " + err.Error()))
	}
	return &VerifierRegistry{abi: *parsed}
}

// Instance creates a wrapper for a deployed contract instance at the given address.
// Use this to create the instance object passed to abigen v2 library functions Call, Transact, etc.
func (c *VerifierRegistry) Instance(backend bind.ContractBackend, addr common.Address) *bind.BoundContract {
	return bind.NewBoundContract(addr, c.abi, backend, backend, backend)
}

// PackConstructor is the Go binding used to pack the parameters required for
// contract deployment.
//
// Solidity: constructor(address identityRegistry) returns()
func (verifierRegistry *VerifierRegistry) PackConstructor(identityRegistry common.Address) []byte {
	enc, err := verifierRegistry.abi.Pack("", identityRegistry)
	if err != nil {
		panic(err)
	}
	return enc
}

// PackGradeOf is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x6b315814.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function gradeOf(bytes32 model, bytes32 hostKey, address[] trusted) view returns((bytes32,bytes32,bytes32,uint32,uint32,uint16,uint16,bytes32,bytes32,uint64) grade, address by)
func (verifierRegistry *VerifierRegistry) PackGradeOf(model [32]byte, hostKey [32]byte, trusted []common.Address) []byte {
	enc, err := verifierRegistry.abi.Pack("gradeOf", model, hostKey, trusted)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackGradeOf is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x6b315814.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function gradeOf(bytes32 model, bytes32 hostKey, address[] trusted) view returns((bytes32,bytes32,bytes32,uint32,uint32,uint16,uint16,bytes32,bytes32,uint64) grade, address by)
func (verifierRegistry *VerifierRegistry) TryPackGradeOf(model [32]byte, hostKey [32]byte, trusted []common.Address) ([]byte, error) {
	return verifierRegistry.abi.Pack("gradeOf", model, hostKey, trusted)
}

// GradeOfOutput serves as a container for the return parameters of contract
// method GradeOf.
type GradeOfOutput struct {
	Grade Grade
	By    common.Address
}

// UnpackGradeOf is the Go binding that unpacks the parameters returned
// from invoking the contract method with ID 0x6b315814.
//
// Solidity: function gradeOf(bytes32 model, bytes32 hostKey, address[] trusted) view returns((bytes32,bytes32,bytes32,uint32,uint32,uint16,uint16,bytes32,bytes32,uint64) grade, address by)
func (verifierRegistry *VerifierRegistry) UnpackGradeOf(data []byte) (GradeOfOutput, error) {
	out, err := verifierRegistry.abi.Unpack("gradeOf", data)
	outstruct := new(GradeOfOutput)
	if err != nil {
		return *outstruct, err
	}
	outstruct.Grade = *abi.ConvertType(out[0], new(Grade)).(*Grade)
	outstruct.By = *abi.ConvertType(out[1], new(common.Address)).(*common.Address)
	return *outstruct, nil
}

// PackIdentity is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x2c159a1a.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function identity() view returns(address)
func (verifierRegistry *VerifierRegistry) PackIdentity() []byte {
	enc, err := verifierRegistry.abi.Pack("identity")
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackIdentity is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x2c159a1a.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function identity() view returns(address)
func (verifierRegistry *VerifierRegistry) TryPackIdentity() ([]byte, error) {
	return verifierRegistry.abi.Pack("identity")
}

// UnpackIdentity is the Go binding that unpacks the parameters returned
// from invoking the contract method with ID 0x2c159a1a.
//
// Solidity: function identity() view returns(address)
func (verifierRegistry *VerifierRegistry) UnpackIdentity(data []byte) (common.Address, error) {
	out, err := verifierRegistry.abi.Unpack("identity", data)
	if err != nil {
		return *new(common.Address), err
	}
	out0 := *abi.ConvertType(out[0], new(common.Address)).(*common.Address)
	return out0, nil
}

// PackLatestGrade is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x46d9ca3c.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function latestGrade(address verifier, bytes32 model, bytes32 hostKey) view returns((bytes32,bytes32,bytes32,uint32,uint32,uint16,uint16,bytes32,bytes32,uint64))
func (verifierRegistry *VerifierRegistry) PackLatestGrade(verifier common.Address, model [32]byte, hostKey [32]byte) []byte {
	enc, err := verifierRegistry.abi.Pack("latestGrade", verifier, model, hostKey)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackLatestGrade is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x46d9ca3c.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function latestGrade(address verifier, bytes32 model, bytes32 hostKey) view returns((bytes32,bytes32,bytes32,uint32,uint32,uint16,uint16,bytes32,bytes32,uint64))
func (verifierRegistry *VerifierRegistry) TryPackLatestGrade(verifier common.Address, model [32]byte, hostKey [32]byte) ([]byte, error) {
	return verifierRegistry.abi.Pack("latestGrade", verifier, model, hostKey)
}

// UnpackLatestGrade is the Go binding that unpacks the parameters returned
// from invoking the contract method with ID 0x46d9ca3c.
//
// Solidity: function latestGrade(address verifier, bytes32 model, bytes32 hostKey) view returns((bytes32,bytes32,bytes32,uint32,uint32,uint16,uint16,bytes32,bytes32,uint64))
func (verifierRegistry *VerifierRegistry) UnpackLatestGrade(data []byte) (Grade, error) {
	out, err := verifierRegistry.abi.Unpack("latestGrade", data)
	if err != nil {
		return *new(Grade), err
	}
	out0 := *abi.ConvertType(out[0], new(Grade)).(*Grade)
	return out0, nil
}

// PackPostGrade is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xe74a24ab.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function postGrade((bytes32,bytes32,bytes32,uint32,uint32,uint16,uint16,bytes32,bytes32,uint64) g) returns()
func (verifierRegistry *VerifierRegistry) PackPostGrade(g Grade) []byte {
	enc, err := verifierRegistry.abi.Pack("postGrade", g)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackPostGrade is the Go binding used to pack the parameters required for calling
// the contract method with ID 0xe74a24ab.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function postGrade((bytes32,bytes32,bytes32,uint32,uint32,uint16,uint16,bytes32,bytes32,uint64) g) returns()
func (verifierRegistry *VerifierRegistry) TryPackPostGrade(g Grade) ([]byte, error) {
	return verifierRegistry.abi.Pack("postGrade", g)
}

// PackRegisterVerifier is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x4e9e7c68.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function registerVerifier(uint256 agentId) returns()
func (verifierRegistry *VerifierRegistry) PackRegisterVerifier(agentId *big.Int) []byte {
	enc, err := verifierRegistry.abi.Pack("registerVerifier", agentId)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackRegisterVerifier is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x4e9e7c68.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function registerVerifier(uint256 agentId) returns()
func (verifierRegistry *VerifierRegistry) TryPackRegisterVerifier(agentId *big.Int) ([]byte, error) {
	return verifierRegistry.abi.Pack("registerVerifier", agentId)
}

// PackVerifierAgentId is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x86a8e4c7.  This method will panic if any
// invalid/nil inputs are passed.
//
// Solidity: function verifierAgentId(address verifier) view returns(uint256)
func (verifierRegistry *VerifierRegistry) PackVerifierAgentId(verifier common.Address) []byte {
	enc, err := verifierRegistry.abi.Pack("verifierAgentId", verifier)
	if err != nil {
		panic(err)
	}
	return enc
}

// TryPackVerifierAgentId is the Go binding used to pack the parameters required for calling
// the contract method with ID 0x86a8e4c7.  This method will return an error
// if any inputs are invalid/nil.
//
// Solidity: function verifierAgentId(address verifier) view returns(uint256)
func (verifierRegistry *VerifierRegistry) TryPackVerifierAgentId(verifier common.Address) ([]byte, error) {
	return verifierRegistry.abi.Pack("verifierAgentId", verifier)
}

// UnpackVerifierAgentId is the Go binding that unpacks the parameters returned
// from invoking the contract method with ID 0x86a8e4c7.
//
// Solidity: function verifierAgentId(address verifier) view returns(uint256)
func (verifierRegistry *VerifierRegistry) UnpackVerifierAgentId(data []byte) (*big.Int, error) {
	out, err := verifierRegistry.abi.Unpack("verifierAgentId", data)
	if err != nil {
		return new(big.Int), err
	}
	out0 := abi.ConvertType(out[0], new(big.Int)).(*big.Int)
	return out0, nil
}

// VerifierRegistryGradePosted represents a GradePosted event raised by the VerifierRegistry contract.
type VerifierRegistryGradePosted struct {
	Verifier        common.Address
	VerifierAgentId *big.Int
	Model           [32]byte
	HostKey         [32]byte
	Passed          uint32
	Total           uint32
	CiLowBps        uint16
	CiHighBps       uint16
	Checks          [32]byte
	RefModel        [32]byte
	Evidence        [32]byte
	T               uint64
	Raw             *types.Log // Blockchain specific contextual infos
}

const VerifierRegistryGradePostedEventName = "GradePosted"

// ContractEventName returns the user-defined event name.
func (VerifierRegistryGradePosted) ContractEventName() string {
	return VerifierRegistryGradePostedEventName
}

// UnpackGradePostedEvent is the Go binding that unpacks the event data emitted
// by contract.
//
// Solidity: event GradePosted(address indexed verifier, uint256 indexed verifierAgentId, bytes32 indexed model, bytes32 hostKey, uint32 passed, uint32 total, uint16 ciLowBps, uint16 ciHighBps, bytes32 checks, bytes32 refModel, bytes32 evidence, uint64 t)
func (verifierRegistry *VerifierRegistry) UnpackGradePostedEvent(log *types.Log) (*VerifierRegistryGradePosted, error) {
	event := "GradePosted"
	if len(log.Topics) == 0 {
		return nil, bind.ErrNoEventSignature
	}
	if log.Topics[0] != verifierRegistry.abi.Events[event].ID {
		return nil, bind.ErrEventSignatureMismatch
	}
	out := new(VerifierRegistryGradePosted)
	if len(log.Data) > 0 {
		if err := verifierRegistry.abi.UnpackIntoInterface(out, event, log.Data); err != nil {
			return nil, err
		}
	}
	var indexed abi.Arguments
	for _, arg := range verifierRegistry.abi.Events[event].Inputs {
		if arg.Indexed {
			indexed = append(indexed, arg)
		}
	}
	if err := abi.ParseTopics(out, indexed, log.Topics[1:]); err != nil {
		return nil, err
	}
	out.Raw = log
	return out, nil
}

// VerifierRegistryVerifierRegistered represents a VerifierRegistered event raised by the VerifierRegistry contract.
type VerifierRegistryVerifierRegistered struct {
	Verifier common.Address
	AgentId  *big.Int
	Raw      *types.Log // Blockchain specific contextual infos
}

const VerifierRegistryVerifierRegisteredEventName = "VerifierRegistered"

// ContractEventName returns the user-defined event name.
func (VerifierRegistryVerifierRegistered) ContractEventName() string {
	return VerifierRegistryVerifierRegisteredEventName
}

// UnpackVerifierRegisteredEvent is the Go binding that unpacks the event data emitted
// by contract.
//
// Solidity: event VerifierRegistered(address indexed verifier, uint256 indexed agentId)
func (verifierRegistry *VerifierRegistry) UnpackVerifierRegisteredEvent(log *types.Log) (*VerifierRegistryVerifierRegistered, error) {
	event := "VerifierRegistered"
	if len(log.Topics) == 0 {
		return nil, bind.ErrNoEventSignature
	}
	if log.Topics[0] != verifierRegistry.abi.Events[event].ID {
		return nil, bind.ErrEventSignatureMismatch
	}
	out := new(VerifierRegistryVerifierRegistered)
	if len(log.Data) > 0 {
		if err := verifierRegistry.abi.UnpackIntoInterface(out, event, log.Data); err != nil {
			return nil, err
		}
	}
	var indexed abi.Arguments
	for _, arg := range verifierRegistry.abi.Events[event].Inputs {
		if arg.Indexed {
			indexed = append(indexed, arg)
		}
	}
	if err := abi.ParseTopics(out, indexed, log.Topics[1:]); err != nil {
		return nil, err
	}
	out.Raw = log
	return out, nil
}

// UnpackError attempts to decode the provided error data using user-defined
// error definitions.
func (verifierRegistry *VerifierRegistry) UnpackError(raw []byte) (any, error) {
	if bytes.Equal(raw[:4], verifierRegistry.abi.Errors["BadCounts"].ID.Bytes()[:4]) {
		return verifierRegistry.UnpackBadCountsError(raw[4:])
	}
	if bytes.Equal(raw[:4], verifierRegistry.abi.Errors["BadInterval"].ID.Bytes()[:4]) {
		return verifierRegistry.UnpackBadIntervalError(raw[4:])
	}
	if bytes.Equal(raw[:4], verifierRegistry.abi.Errors["FutureTimestamp"].ID.Bytes()[:4]) {
		return verifierRegistry.UnpackFutureTimestampError(raw[4:])
	}
	if bytes.Equal(raw[:4], verifierRegistry.abi.Errors["NotAgentOwner"].ID.Bytes()[:4]) {
		return verifierRegistry.UnpackNotAgentOwnerError(raw[4:])
	}
	if bytes.Equal(raw[:4], verifierRegistry.abi.Errors["NotVerifier"].ID.Bytes()[:4]) {
		return verifierRegistry.UnpackNotVerifierError(raw[4:])
	}
	if bytes.Equal(raw[:4], verifierRegistry.abi.Errors["StaleGrade"].ID.Bytes()[:4]) {
		return verifierRegistry.UnpackStaleGradeError(raw[4:])
	}
	return nil, errors.New("Unknown error")
}

// VerifierRegistryBadCounts represents a BadCounts error raised by the VerifierRegistry contract.
type VerifierRegistryBadCounts struct {
}

// ErrorID returns the hash of canonical representation of the error's signature.
//
// Solidity: error BadCounts()
func VerifierRegistryBadCountsErrorID() common.Hash {
	return common.HexToHash("0x2fe6bda8c30b47a93c7a68d8dae600eecdc3806ce68fc4bc65e4958f1615ef26")
}

// UnpackBadCountsError is the Go binding used to decode the provided
// error data into the corresponding Go error struct.
//
// Solidity: error BadCounts()
func (verifierRegistry *VerifierRegistry) UnpackBadCountsError(raw []byte) (*VerifierRegistryBadCounts, error) {
	out := new(VerifierRegistryBadCounts)
	if err := verifierRegistry.abi.UnpackIntoInterface(out, "BadCounts", raw); err != nil {
		return nil, err
	}
	return out, nil
}

// VerifierRegistryBadInterval represents a BadInterval error raised by the VerifierRegistry contract.
type VerifierRegistryBadInterval struct {
}

// ErrorID returns the hash of canonical representation of the error's signature.
//
// Solidity: error BadInterval()
func VerifierRegistryBadIntervalErrorID() common.Hash {
	return common.HexToHash("0xab8c720ae36bdaa2588f0baf2e0872458b166c43006b4240ce3b40ba2795be30")
}

// UnpackBadIntervalError is the Go binding used to decode the provided
// error data into the corresponding Go error struct.
//
// Solidity: error BadInterval()
func (verifierRegistry *VerifierRegistry) UnpackBadIntervalError(raw []byte) (*VerifierRegistryBadInterval, error) {
	out := new(VerifierRegistryBadInterval)
	if err := verifierRegistry.abi.UnpackIntoInterface(out, "BadInterval", raw); err != nil {
		return nil, err
	}
	return out, nil
}

// VerifierRegistryFutureTimestamp represents a FutureTimestamp error raised by the VerifierRegistry contract.
type VerifierRegistryFutureTimestamp struct {
}

// ErrorID returns the hash of canonical representation of the error's signature.
//
// Solidity: error FutureTimestamp()
func VerifierRegistryFutureTimestampErrorID() common.Hash {
	return common.HexToHash("0x0ff02cef6454a2b4a8047a15f0de48b0fbd6961a0ab2fcfd2f443a37f42971f3")
}

// UnpackFutureTimestampError is the Go binding used to decode the provided
// error data into the corresponding Go error struct.
//
// Solidity: error FutureTimestamp()
func (verifierRegistry *VerifierRegistry) UnpackFutureTimestampError(raw []byte) (*VerifierRegistryFutureTimestamp, error) {
	out := new(VerifierRegistryFutureTimestamp)
	if err := verifierRegistry.abi.UnpackIntoInterface(out, "FutureTimestamp", raw); err != nil {
		return nil, err
	}
	return out, nil
}

// VerifierRegistryNotAgentOwner represents a NotAgentOwner error raised by the VerifierRegistry contract.
type VerifierRegistryNotAgentOwner struct {
}

// ErrorID returns the hash of canonical representation of the error's signature.
//
// Solidity: error NotAgentOwner()
func VerifierRegistryNotAgentOwnerErrorID() common.Hash {
	return common.HexToHash("0x390772fcbaec6337d9b7085dee1161a4ec22a04efbc91069894e481cba533be4")
}

// UnpackNotAgentOwnerError is the Go binding used to decode the provided
// error data into the corresponding Go error struct.
//
// Solidity: error NotAgentOwner()
func (verifierRegistry *VerifierRegistry) UnpackNotAgentOwnerError(raw []byte) (*VerifierRegistryNotAgentOwner, error) {
	out := new(VerifierRegistryNotAgentOwner)
	if err := verifierRegistry.abi.UnpackIntoInterface(out, "NotAgentOwner", raw); err != nil {
		return nil, err
	}
	return out, nil
}

// VerifierRegistryNotVerifier represents a NotVerifier error raised by the VerifierRegistry contract.
type VerifierRegistryNotVerifier struct {
}

// ErrorID returns the hash of canonical representation of the error's signature.
//
// Solidity: error NotVerifier()
func VerifierRegistryNotVerifierErrorID() common.Hash {
	return common.HexToHash("0x2466355684ee0c3f92bedf94f442938a606d29411fd81b060146ea215d1ffae4")
}

// UnpackNotVerifierError is the Go binding used to decode the provided
// error data into the corresponding Go error struct.
//
// Solidity: error NotVerifier()
func (verifierRegistry *VerifierRegistry) UnpackNotVerifierError(raw []byte) (*VerifierRegistryNotVerifier, error) {
	out := new(VerifierRegistryNotVerifier)
	if err := verifierRegistry.abi.UnpackIntoInterface(out, "NotVerifier", raw); err != nil {
		return nil, err
	}
	return out, nil
}

// VerifierRegistryStaleGrade represents a StaleGrade error raised by the VerifierRegistry contract.
type VerifierRegistryStaleGrade struct {
}

// ErrorID returns the hash of canonical representation of the error's signature.
//
// Solidity: error StaleGrade()
func VerifierRegistryStaleGradeErrorID() common.Hash {
	return common.HexToHash("0x635e7de0e6fa5e1fddb99c8fdc44f48ed47ce93360bc99d598e1d7080f4f0e4b")
}

// UnpackStaleGradeError is the Go binding used to decode the provided
// error data into the corresponding Go error struct.
//
// Solidity: error StaleGrade()
func (verifierRegistry *VerifierRegistry) UnpackStaleGradeError(raw []byte) (*VerifierRegistryStaleGrade, error) {
	out := new(VerifierRegistryStaleGrade)
	if err := verifierRegistry.abi.UnpackIntoInterface(out, "StaleGrade", raw); err != nil {
		return nil, err
	}
	return out, nil
}
