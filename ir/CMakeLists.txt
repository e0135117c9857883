tilewright_folder(ir USES fmt::fmt Threads::Threads)
