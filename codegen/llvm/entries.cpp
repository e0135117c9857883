#include "codegen/llvm/entries.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <span>

#include "codegen/library/interface.h"
#include "codegen/library/tables.h"
#include "codegen/llvm/machine.h"
#include "codegen/llvm/targets.h"
#include "ir/error.h"

// codegen/CMakeLists.txt makes these from runtime/.
extern "C" {
extern const char* const tilewright_runtime_x86_64;
extern const char* const tilewright_runtime_aarch64;
extern const size_t tilewright_runtime_x86_64_size;
extern const size_t tilewright_runtime_aarch64_size;
}

namespace tilewright {
namespace {

using llvm::GlobalValue;

/// The runtime's functions become local, so that each library has its own, under names that no C
/// identifier can collide with.
std::unique_ptr<llvm::Module> load_runtime(const Target& target, llvm::LLVMContext& context) {
  const llvm::StringRef bitcode =
      is_aarch64(target)
          ? llvm::StringRef(tilewright_runtime_aarch64, tilewright_runtime_aarch64_size)
          : llvm::StringRef(tilewright_runtime_x86_64, tilewright_runtime_x86_64_size);
  auto module = llvm::parseBitcodeFile({bitcode, "runtime"}, context);
  if (!module) internal_error(llvm::toString(module.takeError()));
  (*module)->setSourceFileName("runtime");
  for (GlobalValue& global : (*module)->global_values()) {
    if (global.isDeclaration() || global.hasPrivateLinkage()) continue;
    global.setLinkage(GlobalValue::InternalLinkage);
    global.setName("runtime." + global.getName().str());
  }
  return std::move(*module);
}

class EntryWriter {
 public:
  EntryWriter(std::string name, llvm::Module& module)
      : name_(std::move(name)), module_(module), builder_(module.getContext()) {}

  /// The tw_model.
  llvm::Constant* add_model(const CompiledModel& model, const std::string& weights_symbol) {
    const ModelTables tables = make_tables(model);
    const auto kernels =
        map_each(model.kernels, [&](const KernelObject& kernel) -> llvm::Constant* {
          return hide(llvm::Function::Create(llvm::FunctionType::get(builder_.getVoidTy(), false),
                                             GlobalValue::ExternalLinkage, kernel.symbol, module_));
        });
    llvm::Constant* weights = hide(module_.getOrInsertGlobal(weights_symbol, builder_.getInt8Ty()));
    return add_pointers({add_bytes(std::span(&tables.totals, 1)), add_bytes(tables.ports),
                         add_bytes(tables.symbols), add_bytes(tables.formulas),
                         add_bytes(tables.steps), add_bytes(tables.phases), add_bytes(tables.lists),
                         add_bytes(tables.text), add_pointers(kernels), weights,
                         runtime_function(model.target.is_gpu() ? "cuda_engine" : "host_engine")});
  }

  /// tw_ENTRY becomes NAME_ENTRY.
  void export_as_is(const std::string& entry) {
    llvm::Function* function = runtime_function(entry);
    function->setName(name_ + "_" + entry);
    function->setLinkage(GlobalValue::ExternalLinkage);
  }

  void define_create(std::vector<llvm::Constant*> models) {
    models.push_back(llvm::ConstantPointerNull::get(builder_.getPtrTy()));
    llvm::Function* function = begin_entry("create", builder_.getPtrTy(), {builder_.getInt32Ty()});
    llvm::Value* model =
        builder_.CreateCall(runtime_function("choose_model"), {add_pointers(models)});
    builder_.CreateRet(
        builder_.CreateCall(runtime_function("create"), {model, function->getArg(0)}));
  }

  void define_signature(const std::string& text) {
    begin_entry("signature", builder_.getPtrTy(), {});
    builder_.CreateRet(add_bytes(text + '\0'));
  }

  /// Gathers its parameters into the two arrays that tw_run takes.
  void define_run(size_t tensor_count, size_t size_count) {
    std::vector<llvm::Type*> parameters(1 + tensor_count, builder_.getPtrTy());
    parameters.resize(parameters.size() + size_count, builder_.getInt64Ty());
    llvm::Function* function = begin_entry("run", builder_.getInt32Ty(), parameters);
    // LLVM's scheduler takes quadratic time over the stores, and there is nothing to gain.
    function->addFnAttr(llvm::Attribute::OptimizeNone);
    function->addFnAttr(llvm::Attribute::NoInline);
    const auto gather = [&](llvm::Type* type, size_t first, size_t count) {
      llvm::Value* array = builder_.CreateAlloca(type, builder_.getInt64(count));
      for (size_t i = 0; i < count; ++i) {
        builder_.CreateStore(function->getArg(first + i),
                             builder_.CreateConstGEP1_64(type, array, i));
      }
      return array;
    };
    builder_.CreateRet(builder_.CreateCall(
        runtime_function("run"), {function->getArg(0), gather(builder_.getPtrTy(), 1, tensor_count),
                                  gather(builder_.getInt64Ty(), 1 + tensor_count, size_count)}));
  }

 private:
  static GlobalValue* hide(GlobalValue* global) {
    global->setVisibility(GlobalValue::HiddenVisibility);
    return global;
  }

  llvm::Function* runtime_function(const std::string& entry) {
    llvm::Function* function = module_.getFunction("runtime.tw_" + entry);
    ensure(function != nullptr, "the runtime defines every entry");
    return function;
  }

  llvm::Function* begin_entry(const std::string& entry, llvm::Type* result,
                              const std::vector<llvm::Type*>& parameters) {
    auto* function =
        llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                               GlobalValue::ExternalLinkage, name_ + "_" + entry, module_);
    function->setDoesNotThrow();
    builder_.SetInsertPoint(llvm::BasicBlock::Create(module_.getContext(), "", function));
    return function;
  }

  llvm::Constant* add_constant(llvm::Constant* value) {
    auto* global = new llvm::GlobalVariable(module_, value->getType(), /*isConstant=*/true,
                                            GlobalValue::PrivateLinkage, value);
    global->setAlignment(llvm::Align(8));
    return global;
  }

  template <typename Rows>
  llvm::Constant* add_bytes(const Rows& rows) {
    const std::span bytes = std::as_bytes(std::span(rows));
    const llvm::StringRef text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    return add_constant(
        llvm::ConstantDataArray::getString(module_.getContext(), text, /*AddNull=*/false));
  }

  llvm::Constant* add_pointers(const std::vector<llvm::Constant*>& pointers) {
    auto* type = llvm::ArrayType::get(builder_.getPtrTy(), pointers.size());
    return add_constant(llvm::ConstantArray::get(type, pointers));
  }

  std::string name_;
  llvm::Module& module_;
  llvm::IRBuilder<> builder_;
};

}  // namespace

std::string compile_entries(const std::string& name, const std::vector<LibraryPart>& parts) {
  const CompiledModel& model = *parts.front().model;
  // This code runs before the processor is checked, so it may use none of the target's features.
  Target oldest = model.target;
  oldest.cpu = is_aarch64(oldest) ? "generic" : "x86-64";
  oldest.features.clear();

  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> module = load_runtime(oldest, context);
  EntryWriter writer(name, *module);
  writer.define_create(map_each(parts, [&](const LibraryPart& part) {
    return writer.add_model(*part.model, part.weights_symbol);
  }));
  writer.define_signature(signature_text(model));
  if (model.has_typed_entry()) {
    writer.define_run(model.inputs.size() + model.outputs.size(), model.symbols().size());
  }
  for (const char* entry : {"destroy", "error", "call"}) writer.export_as_is(entry);
  if (!model.control.state_sizes.empty()) writer.export_as_is("reset");
  if (model.control.random) writer.export_as_is("seed");
  if (model.target.is_gpu()) {
    for (const char* entry : {"set_stream", "synchronize"}) writer.export_as_is(entry);
    // A linker that keeps only the libraries that are needed does not count weak references.
    module->getFunction("dlopen")->setLinkage(GlobalValue::ExternalLinkage);
  }
  run_llvm_passes(*module, oldest, "globaldce");
  return emit_code(*module, oldest, CodeForm::Object);
}

}  // namespace tilewright
