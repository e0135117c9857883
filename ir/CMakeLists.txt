tilewright_folder(ir USES tilewright_fmt Threads::Threads)
