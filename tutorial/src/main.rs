//! Works out the balance of an account after each payment in a ledger.

mod kernels;
#[cfg(test)]
mod tests;

use kernels::{THREADS, add_up};
use warpsmith_primitives::{OneToMany, Result, RowOrder, gpu, select_if};
use warpsmith_runtime::{Device, Launch};

const ACCOUNTS: u32 = 8;

fn main() -> anyhow::Result<()> {
    let device = Device::best().unwrap_or_else(|reason| {
        eprintln!("{reason}; using the emulator");
        Device::emulated(1)
    });
    let (accounts, amounts) = ([3, 5, 3, 3, 5], [100, 20, -30, 5, -25]);
    let balances = balances(&device, &accounts, &amounts)?;
    println!("on {}:", device.info().name);
    for ((account, amount), balance) in accounts.iter().zip(amounts).zip(&balances) {
        println!("account {account} {amount:+5} = {balance:4}");
    }
    println!("below 0: {:?}", below(&device, &balances, 0)?);
    Ok(())
}

fn balances(device: &Device, accounts: &[u32], amounts: &[i64]) -> Result<Vec<i64>> {
    let stream = device.stream();
    let payments: Vec<u32> = (0..).take(amounts.len()).collect();
    let (accounts, amounts, payments) = (stream.upload(accounts)?, stream.upload(amounts)?, stream.upload(&payments)?);

    let mut by_account = OneToMany::new(&stream, ACCOUNTS, payments.len() as u32)?;
    by_account.build(&stream, &accounts, payments.view(), RowOrder::Stable)?;

    let mut balances = stream.alloc(amounts.len())?;
    let launch = Launch::exact(ACCOUNTS as usize, THREADS);
    stream.launch(launch, add_up(by_account.view(), amounts.view(), balances.view_mut()))?;

    by_account.check(&stream)?;
    Ok(balances.to_vec()?)
}

fn below(device: &Device, balances: &[i64], limit: i64) -> Result<Vec<i64>> {
    let stream = device.stream();
    let (balances, mut low) = (stream.upload(balances)?, stream.alloc(balances.len())?);
    let count = select_if(&stream, &balances, gpu!(move |balance: i64| balance < limit), low.view_mut())?;
    Ok(stream.download(low.view().range(0..count.get()? as usize))?)
}
